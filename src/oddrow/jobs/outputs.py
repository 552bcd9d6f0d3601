"""Where a result is to go, checked before any long work."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from oddrow.columns.options import ReadOptions
from oddrow.files import PathLike, check_destination
from oddrow.io.dataset import Dataset, paths_in
from oddrow.io.write import formats, sheets
from oddrow.locations import STDOUT, Location, S3Path, destination
from oddrow.messages import InputError
from oddrow.review.verdicts import holds_verdicts
from oddrow.streaming.parts import check_folder

_OF_LINES = (".csv", ".tsv", ".jsonl", ".csv.gz", ".tsv.gz", ".jsonl.gz", ".xlsx", ".parquet")
_OF_TARGETS = (*_OF_LINES, ".geojson")
NO_EVENTS = "Events are runs of rows in time, so they need a scan with --time COLUMN."


class Outputs(NamedTuple):
    table: Location | None = None
    folder: Location | None = None
    model: Location | None = None
    report: Location | None = None
    findings: Location | None = None
    targets: Location | None = None
    events: Location | None = None

    @classmethod
    def of(
        cls,
        out: PathLike | None = None,
        save: PathLike | None = None,
        report: PathLike | None = None,
        findings: PathLike | None = None,
        targets: PathLike | None = None,
        events: PathLike | None = None,
    ) -> "Outputs":
        given = out, save, report, findings, targets, events
        table, *others = (None if path is None else destination(path) for path in given)
        if table is not None and (str(out).endswith(("/", os.sep)) or _is_folder(table)):
            return cls(None, table, *others)
        return cls(table, None, *others)

    @property
    def ending(self) -> str | None:
        return None if self.table is None else formats.format_of(self.table)

    @property
    def need_positions(self) -> bool:
        return ".geojson" in (self.ending, self.targets and formats.format_of(self.targets))

    @property
    def have_types(self) -> bool:
        return self.folder is not None or (self.table is not None and formats.has_types(self.table))

    def open_input(
        self, data: Any, reading: ReadOptions, scheduler: str | None, others: tuple[Location, ...]
    ) -> Dataset:
        """The input, opened as these outputs need it and checked against them."""
        if scheduler is not None and not paths_in(data):
            raise InputError("A cluster's workers read files; pass paths rather than a table.")
        if scheduler is not None and self.table is not None:
            raise InputError(
                "With --scheduler each task writes its own part; name a folder, as in "
                "--out scored/."
            )
        self._check_places((*paths_in(data), *others))  # before a long query or download
        dataset = Dataset.open(data, reading, False if scheduler or self.folder else None)
        self.check(dataset, others)
        return dataset

    def check_events(self, has_time: bool) -> None:
        if self.events is not None and not has_time:
            raise InputError(NO_EVENTS)

    def check(self, dataset: Dataset, other_inputs: tuple[Location, ...] = ()) -> None:
        self._check_places((*dataset.files, *other_inputs))
        if self.table is not None and self.ending == ".xlsx":
            n_rows, n_columns = dataset.least_shape
            sheets.check_size(n_rows, n_columns, self.table)
        if self.folder is not None:
            check_folder(self.folder, dataset)
            if any(_is_in(self.folder, path) for path in self._files):
                raise InputError(f"{self.folder} is for parts alone; put other outputs elsewhere.")

    @property
    def _files(self) -> list[Location]:
        files = self.table, self.model, self.report, self.findings, self.targets, self.events
        return list(filter(None, files))

    def _check_places(self, inputs: tuple[Location, ...]) -> None:
        files = self._files
        if STDOUT in (self.model, self.report):
            raise InputError("Only a table goes to standard output; name a file in place of -.")
        for path in files:
            check_destination(path, inputs)
            if holds_verdicts(path):
                raise InputError(
                    f"Cannot write {path}: it holds verdicts; choose another name, and pass that "
                    "file with --verdicts to learn from them."
                )
        if len({path.resolve() for path in files}) < len(files):
            raise InputError(
                "--out, --findings, --events, --targets, --save and --report each need a file of "
                "their own."
            )
        if self.table is not None:
            formats.format_of(self.table)
        if self.report is not None and self.report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"Cannot write {self.report}: end the report's name in .html.")
        for name, lines in (("findings", self.findings), ("events", self.events)):
            if lines is not None and not lines.name.lower().endswith(_OF_LINES):
                raise InputError(
                    f"Cannot write {lines}: end the name of the {name} in .csv, .tsv, .xlsx, "
                    ".parquet or .jsonl."
                )
        if self.targets is not None and not self.targets.name.lower().endswith(_OF_TARGETS):
            raise InputError(
                f"Cannot write {self.targets}: end the name of the targets in .csv, .tsv, .xlsx, "
                ".parquet, .jsonl or .geojson."
            )


def _is_in(folder: Location, file: Location) -> bool:
    if isinstance(folder, S3Path):
        return folder.holds(file)
    return isinstance(file, Path) and file.resolve().parent == folder.resolve()


def _is_folder(path: Location) -> bool:
    """A folder that is named like a table is more likely a slip. Path.is_dir can raise."""
    return isinstance(path, Path) and os.path.isdir(path) and not path.suffix  # noqa: PTH112
