"""What breaks a rule in some rows: each row's own cells, and its repeats of other rows."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from oddrow.columns.cells import as_text
from oddrow.columns.frames import Table
from oddrow.columns.names import find_column
from oddrow.columns.plan import Cells
from oddrow.context.repeats.search import Repeats
from oddrow.core.detector import Detector
from oddrow.explain.reasons import Explanation, in_a_line
from oddrow.frozen import frozen
from oddrow.io.write.added import REASON, ROW
from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.rules.findings import FINDING, NO_FINDINGS, SCHEMA, Findings

_SHOWN = ["column", "kind", "value", "expected", "other_row", "text", "rule"]


@frozen(eq=False)
class TableFindings:
    model: Detector
    table: Table
    breaches: list[tuple[Ints, Findings]]  # with the rows that were checked
    repeats: Repeats  # their rows are places in `table`, and their partners in the input
    cells: Cells

    @classmethod
    def of(cls, model: Detector, table: Table, trained: Bools, repeats: Repeats) -> "TableFindings":
        """A row that the rules were learnt from is left out of its own evidence."""
        cells = model.plan_.read(table)
        breaches = [
            (rows, model._findings(*taken(table, cells, rows), training))
            for training in (True, False)
            if model.rules_.rules and len(rows := np.flatnonzero(trained == training))
        ]
        return cls(model, table, breaches, repeats, cells)

    def among(self, some: Ints, table: Table) -> "TableFindings":
        """Those of some different rows, which `table` holds. Nothing is read or checked again."""
        places = np.full(len(self.table), -1)
        places[some] = np.arange(len(some))
        moved = ((places[rows], found) for rows, found in self.breaches)
        breaches = [(rows, found.take(rows[found.rows] >= 0)) for rows, found in moved]
        repeats, cells = self.repeats.among(some), self.cells.take(some)
        return TableFindings(self.model, table, breaches, repeats, cells)

    def first_of_each_rule(self) -> pl.DataFrame:
        firsts = []
        for rows, found in self.breaches:
            order = np.argsort(rows[found.rows], kind="stable")
            order = order[found.strengths[order] >= FINDING]
            first = np.unique(found.places[order], return_index=True)[1]
            firsts.append((rows, found.take(order[first])))
        return replace(self, breaches=firsts).to_frame().unique("rule", keep="first")

    def counts(self) -> Counter[str]:
        """By the rule's name."""
        counts = sum((found.counts() for _, found in self.breaches), Counter[str]())
        places = self.repeats.places[self.repeats.matches.strengths >= FINDING]
        return counts + Counter(self.repeats.rules[place].name for place in places.tolist())

    def by_row(self) -> Floats:
        """Each row's strongest breach, or 0."""
        strongest = self.repeats.by_row(len(self.table))
        for rows, found in self.breaches:
            np.maximum.at(strongest, rows[found.rows], found.strengths)
        return strongest

    def to_frame(self, least: float = FINDING) -> pl.DataFrame:
        """By row, and then strongest first."""
        frames = [self._repeated(least)]
        for rows, found in self.breaches:
            frame = found.to_frame(least)
            frames.append(frame.with_columns(row=rows[frame["row"].to_numpy()]))
        both = pl.concat(frames)
        return both.sort("row", "strength", descending=[False, True], maintain_order=True)

    def explanations(self) -> list[Explanation]:
        return self.model._explainer.explanations(self.table, self.to_frame(least=0), self.cells)

    def texts(self) -> pl.Series:
        return self.model._explainer.texts(self.table, self.to_frame(least=0), self.cells)

    def _repeated(self, least: float) -> pl.DataFrame:
        repeats = self.repeats.take(np.flatnonzero(self.repeats.matches.strengths >= least))
        frames = [NO_FINDINGS]
        for place in np.unique(repeats.places).tolist():
            rule, found = repeats.rules[place], repeats.matches.take(repeats.places == place)
            rows = self.model.plan_.matched(self.table[found.rows])
            values = as_text(rows.get_column(str(find_column(rule.column, rows.columns))))
            lines: list[tuple[object, ...]] = [
                (
                    row,
                    rule.column,
                    rule.kind,
                    rule.name,
                    value,
                    None,
                    other + 1,
                    [],
                    strength,
                    rule.describe(other + 1, gap),
                )
                for value, row, other, gap, strength in zip(
                    values, *(part.tolist() for part in found), strict=True
                )
            ]
            frames.append(pl.DataFrame(lines, SCHEMA, orient="row"))
        return pl.concat(frames)


def taken(table: Table, cells: Cells, rows: Ints) -> tuple[Table, Cells]:
    """Without a copy, if the rising `rows` are all."""
    return (table, cells) if len(rows) == len(table) else (table[rows], cells.take(rows))


def for_users(lines: pl.DataFrame, n_rows_before: int) -> pl.DataFrame:
    return lines.select((pl.col("row") + n_rows_before + 1).alias(ROW), *_SHOWN)


def in_words(explanations: list[Explanation]) -> pl.Series:
    return pl.Series(REASON, [in_a_line(why.reasons) for why in explanations], pl.String)
