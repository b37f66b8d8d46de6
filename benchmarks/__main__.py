"""Print the benchmark as Markdown tables."""

import argparse
import pkgutil
from importlib import import_module

from benchmarks import groups
from benchmarks.race import HEADER, run

NAMES = [module.name for module in pkgutil.iter_modules(groups.__path__)]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", default=NAMES, help=f"any of: {', '.join(NAMES)}")
    parser.add_argument("--match", default="", help="only jobs whose name contains this")
    parser.add_argument("--alone", action="store_true", help="time covey without its peers")
    options = parser.parse_args()
    for name in options.groups:
        group = import_module(f"benchmarks.groups.{name}")
        print(f"\n### {name}\n", flush=True)
        if hasattr(group, "table"):  # it is no race against a peer
            for line in group.table(options.match):
                print(line, flush=True)
            continue
        print(HEADER, flush=True)
        for race in group.races():
            if options.match in race.job:
                print(run(race, options.alone), flush=True)
