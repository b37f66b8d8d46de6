"""What the choice loses without each feature and each candidate: python -m benchmarks.choice.ablation FOLDER ...

Each row refits the weights and cross-validates them by table, on the tables of `fit.py`. A part of the choice whose
row is nowhere below 0 is not needed.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.choice.fit import Case, cases_of, cross_validated, examples
from covey.analysis.methods import METHODS
from covey.analysis.search import Search, Trial
from covey.engine.blas import one_blas_thread
from covey.selection.constants import WEIGHTS

CANDIDATES = [
    f"{name} {at + 1}" if len(method.variants) > 1 else name
    for name, method in METHODS.items()
    if method.pool.EUCLIDEAN in method.pool
    for at in range(len(method.variants))
]


def candidate_of(trial: Trial) -> str:
    method, position = trial.variant
    return f"{method.name} {position + 1}" if len(method.variants) > 1 else method.name


def without_each(found: Search) -> dict[str, Search]:
    return {
        name: replace(found, trials=tuple(one for one in found.trials if candidate_of(one) != name))
        for name in CANDIDATES
    }


def ablations(cases: Sequence[Case]) -> Iterator[tuple[str, dict[str, float]]]:
    """The accuracy with everything, and then without each part."""
    whole = [one for one in cases if not one.without]
    yield "everything", cross_validated(whole)
    for feature in WEIGHTS:
        yield f"feature {feature}", cross_validated(whole, [name for name in WEIGHTS if name != feature])
    for name in CANDIDATES:
        yield f"candidate {name}", cross_validated([one for one in cases if one.without == name])


def report(cases: Sequence[Case]) -> None:
    rows = ablations(cases)
    title, whole = next(rows)
    kinds = [kind for kind in whole if "told" not in kind]
    print(f"{'':26}", *(f"{kind[:9]:>9}" for kind in kinds))
    print(f"{title:26}", *(f"{whole[kind]:9.3f}" for kind in kinds))
    for title, means in rows:
        print(f"{title:26}", *(f"{means[kind] - whole[kind]:+9.3f}" for kind in kinds), flush=True)


if __name__ == "__main__":
    with one_blas_thread():
        report([case for pair in examples(map(Path, sys.argv[1:])) for case in cases_of(*pair, without_each)])
