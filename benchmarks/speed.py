"""Time every detector and command beside the fastest peer, with every core allowed to all.

python benchmarks/speed.py DATA [--only NAME...] [--unseen] [--scale SHARE]

Needs Linux, for the peak memory, and the `benchmark` extra.
"""

import argparse
import os
import warnings
from pathlib import Path

# The libraries read these as they load.
for variable in list(os.environ):
    if variable.endswith("_NUM_THREADS"):
        del os.environ[variable]


def _share_blas_kernels():
    """faiss brings an old OpenBLAS, which takes a newer processor for one without AVX."""
    import numpy  # noqa: F401
    from threadpoolctl import threadpool_info

    for library in threadpool_info():
        if library["internal_api"] == "openblas":
            os.environ.setdefault("OPENBLAS_CORETYPE", library["architecture"])


def main():
    _share_blas_kernels()
    from timing import cells, commands, detectors, rates

    sections = {
        "commands": commands.report,
        "latency": rates.report_latency,
        "search": rates.report_search_rate,
        "growth": rates.report_growth,
    }
    names = {*sections, *(name for cell in cells.USUAL for name in cell.names)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds adbench/ and papers/")
    parser.add_argument(
        "--only",
        nargs="+",
        action="extend",
        type=str.lower,
        choices=sorted(names),
        metavar="NAME",
        help="methods, families or sections: %(choices)s",
    )
    parser.add_argument(
        "--unseen", action="store_true", help="the detectors alone, on a second set of tables"
    )
    parser.add_argument("--scale", type=float, default=1, help="a share of the rows, for a trial")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    os.environ["PYTHONWARNINGS"] = "ignore"  # in the peers' worker processes too

    wanted = set(options.only or names - (sections.keys() if options.unseen else set()))
    listed = cells.UNSEEN if options.unseen else cells.USUAL
    if chosen := [cell for cell in listed if cell.names & wanted]:
        detectors.report(chosen, options.data, options.scale)
    for name, report in sections.items():
        if name in wanted:
            report(options.data, options.scale)


if __name__ == "__main__":
    main()
