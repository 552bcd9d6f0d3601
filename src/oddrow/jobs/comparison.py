"""What `compare` returns."""

from copy import deepcopy
from typing import Any

import polars as pl

from oddrow.files import PathLike, whole_or_nothing
from oddrow.io.dataset import Dataset
from oddrow.jobs.outputs import Outputs
from oddrow.jobs.reporting import Reportable, write_page
from oddrow.locations import Location
from oddrow.report.contents import Contest


class Comparison(Reportable):
    """How each method did on rows that it had not seen."""

    def __init__(
        self, contest: Contest, dataset: Dataset, other_inputs: tuple[Location, ...]
    ) -> None:
        self._contest, self._inputs = contest, (dataset, other_inputs)

    @property
    def table(self) -> pl.DataFrame:
        """Each measure's mean and standard deviation over the folds, best ROC AUC first."""
        return over_folds(self.folds)

    @property
    def folds(self) -> pl.DataFrame:
        """The measures of each method on each fold."""
        return self._contest.folds.clone()

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return deepcopy(self._contest.summary)

    def report(self, path: PathLike) -> None:
        """Write one HTML page that needs no network."""
        Outputs.of(report=path).check(*self._inputs)
        with whole_or_nothing(path) as draft:
            write_page(self._contest, draft)

    @property
    def _contents(self) -> Contest:
        return self._contest

    def __repr__(self) -> str:
        return repr(self.table)


def over_folds(folds: pl.DataFrame) -> pl.DataFrame:
    measures = pl.exclude("method", "fold")
    return (
        folds.group_by("method", maintain_order=True)
        .agg(measures.mean(), measures.std().name.suffix("_sd"))
        .sort("roc_auc", descending=True, maintain_order=True)
    )
