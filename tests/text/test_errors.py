"""Errors and warnings take their words from the catalogue, and a user's mistake is an `InputError`."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import covey
from covey.engine.memory import budget
from covey.text import in_language

SOURCE = Path(covey.__file__).parent
X = np.random.default_rng(0).normal(size=(20, 2))


def literal_sentences(code):
    """The lines where a `raise` or a warning has words of its own, directly or through a variable."""

    def has_words(node):
        texts = (one.value for one in ast.walk(node) if isinstance(one, ast.Constant))
        return any(isinstance(text, str) and re.search(r"\w \w|\w $|^ \w", text) for text in texts)

    nodes = list(ast.walk(ast.parse(code)))
    assignments = [one for one in nodes if isinstance(one, ast.Assign) and has_words(one.value)]
    worded = {ast.unparse(target) for one in assignments for target in one.targets}
    raised = [one.exc for one in nodes if isinstance(one, ast.Raise)]
    calls = [one for one in nodes if isinstance(one, ast.Call)]
    said = [one for one in calls if one in raised or ast.unparse(one.func) == "warnings.warn"]
    return [one.lineno for one in said if has_words(one) or worded & set(map(ast.unparse, one.args))]


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ("raise ValueError('Too few rows.')", [1]),
        ("raise InputError(f'Unknown {name}')", [1]),
        ("message = 'It failed.'\nwarnings.warn(message)", [2]),
        ("raise InputError(say('param.finite', name='init'))", []),
    ],
)
def test_literal_sentences_are_found(code, lines):
    assert literal_sentences(code) == lines


def test_no_error_or_warning_has_a_literal_sentence():
    files = [
        file for file in SOURCE.rglob("*.py") if file != SOURCE / "__init__.py"
    ]  # it has Python's own words
    assert files
    assert not [f"{file}:{line}" for file in files for line in literal_sentences(file.read_bytes())]


MISTAKES = {
    "a parameter": lambda: covey.FuzzyCMeans(2, m=1).fit(X),
    "a metric": lambda: covey.pdist(X, "nearness"),
    "a metric's parameter": lambda: covey.pdist(X, "cosine", V=[1, 1]),
    "distances": lambda: covey.linkage(X, metric="precomputed"),
    "labels": lambda: covey.metrics.adjusted_rand_score([0, 1], [0]),
    "words for centres": lambda: covey.FuzzyCMeans(1, init=[["a", "b"]]).fit(X),
    # The rest are found by scikit-learn's checks.
    "one dimension": lambda: covey.KMeans(2).fit(X[0]),
    "weights": lambda: covey.KMeans(2).fit(X, sample_weight=np.full(20, np.nan)),
    "a graph": lambda: covey.DBSCAN(metric="precomputed").fit(sparse.eye(3) * np.nan),
    "affinities": lambda: covey.SpectralClustering(2, affinity="precomputed").fit(X * np.nan),
    "classes": lambda: covey.LVQ().fit(X, X[:, 0]),
    "columns to scale": lambda: covey.Scaler().fit(X).transform(X[:, :1]),
}


@pytest.mark.parametrize("mistake", MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_an_input_error_in_the_users_language(mistake):
    with in_language("zh"), pytest.raises(covey.InputError, match=r"[\u4e00-\u9fff]"):
        mistake()


@pytest.mark.parametrize("setting", ["4GB", "nan", "inf"])
def test_a_memory_budget_that_is_no_number_is_refused(setting, monkeypatch):
    monkeypatch.setenv("COVEY_MEMORY_GB", setting)
    with pytest.raises(covey.InputError, match="COVEY_MEMORY_GB"):
        budget()
