"""Writing the files of a scan or a scoring."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl

from oddrow.columns.plan import Plan
from oddrow.files import whole_or_nothing
from oddrow.io.write import formats, sheets
from oddrow.io.write.added import ADDED_COLUMNS, FLAG, FULL_SHEET, RANKED_SHEET, ROW, SCORE, VERDICT
from oddrow.jobs.outcome import FitInfo, Outcome
from oddrow.jobs.outputs import Outputs
from oddrow.jobs.reporting import write_page
from oddrow.jobs.targets import targets_of
from oddrow.locations import Location
from oddrow.messages import progress
from oddrow.modelfile import archive
from oddrow.streaming.findings import in_words
from oddrow.streaming.parts import local_folder
from oddrow.streaming.runner import Runner, locally
from oddrow.streaming.scoring import MOST_LISTED


def export(outcome: Outcome, outputs: Outputs, run: Runner = locally) -> None:
    """If one file fails, none appears."""
    scored = outcome.scored_dataset
    outputs.check(scored.dataset, outcome.other_inputs)
    with ExitStack() as drafts, ExitStack() as sent_first:  # sending fails more than renaming

        def draft(path: Location) -> Path:
            stack = drafts if isinstance(path, Path) else sent_first
            return stack.enter_context(whole_or_nothing(path))

        if outputs.model is not None:
            archive.write(draft(outputs.model), outcome.model.file_contents())
        if outputs.folder is not None:
            scored.write_parts(sent_first.enter_context(local_folder(outputs.folder)), run)
        if outputs.table is not None and outputs.ending == ".xlsx":
            book = dict(_sheets(outcome, outputs.table))
            sheets.write_workbook(book, draft(outputs.table), outputs.table, outcome.model.plan_)
        elif outputs.table is not None:
            scored.write_file(draft(outputs.table), outputs.table)
        scored.summary(run)
        no_columns = Plan([], [], [], named=True)  # the input's may have the same names
        if (path := outputs.findings) is not None:
            progress(f"Writing {path}")
            formats.write_table(scored.findings(), draft(path), path, no_columns)
        if (path := outputs.targets) is not None:
            placed = Plan([], [], [], named=True, coordinates=outcome.model.plan_.coordinates)
            formats.write_table([targets_of(outcome)], draft(path), path, placed)
        if (path := outputs.events) is not None:
            progress(f"Writing {path}")
            formats.write_table([outcome.events], draft(path), path, no_columns)
        if outputs.report is not None:
            write_page(outcome.contents, draft(outputs.report))
        outputs.check(scored.dataset, outcome.other_inputs)  # verdicts may have been saved since


def _sheets(outcome: Outcome, path: Location) -> Iterator[tuple[str, pl.DataFrame]]:
    totals, known = outcome.scored_dataset.summary(), outcome.info or FitInfo()
    sheets.check_size(totals.n_rows, totals.top.table.shape[1], path)
    progress(f"Writing {path}")
    picks = outcome.queue(max(outcome.n_top, MOST_LISTED))
    table = outcome.table.with_row_index(ROW, 1)
    explained = table[picks.rows].with_columns(in_words(outcome.scored_dataset.explain(picks)))
    flagged = table.filter(pl.col(FLAG) == 1).sort(SCORE, descending=True, maintain_order=True)
    listed = pl.Series(np.append(picks.rows, known.reviewed.rows) + 1).implode()
    ranked = pl.concat([explained, flagged.filter(~pl.col(ROW).is_in(listed))])
    empty = pl.lit(None, pl.String).alias(VERDICT)
    yield RANKED_SHEET, ranked.select(ROW, empty, *ADDED_COLUMNS, pl.exclude(ROW, *ADDED_COLUMNS))
    yield FULL_SHEET, outcome.table
    if known.verdicts is not None:
        yield "Reviewed", known.verdicts
