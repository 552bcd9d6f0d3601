"""Rerun the experiments of the five papers.

python benchmarks/published.py DATA_FOLDER [--only PAPER]...

The folder holds adbench/ and papers/; docs/benchmarks.md lists the files.
"""

import argparse
import pkgutil
import warnings
from importlib import import_module
from pathlib import Path

import papers

from oddrow import OddrowWarning


def main():
    names = [m.name for m in pkgutil.iter_modules(papers.__path__) if not m.name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", action="append", choices=names)
    options = parser.parse_args()
    warnings.simplefilter("ignore", OddrowWarning)
    for name in options.only or names:
        print(f"\n## {name}\n")
        import_module(f"papers.{name}").run(options.data)


if __name__ == "__main__":
    main()
