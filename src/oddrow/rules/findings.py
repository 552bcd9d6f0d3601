"""The cells of a batch that break rules."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from oddrow.kernels.arrays import Bools, Floats, Ints
from oddrow.rules.batch import Batch
from oddrow.rules.rule import Rule, Wording

FINDING = 0.5  # the strength from which a breach is reported; a weaker one only lifts its row
FLAG = 1.0  # and from which it flags its row

SCHEMA = pl.Schema(
    {
        "row": pl.Int64(),
        "column": pl.String(),
        "kind": pl.String(),
        "rule": pl.String(),
        "value": pl.String(),
        "expected": pl.String(),
        "other_row": pl.Int64(),
        "sources": pl.List(pl.String),
        "strength": pl.Float64(),
        "text": pl.String(),
    }
)
NO_FINDINGS = pl.DataFrame(schema=SCHEMA)


class Findings:
    """One breach for each cell, by row and then strongest first. Words are made on demand."""

    def __init__(
        self, batch: Batch, rules: Sequence[Rule], rows: Ints, places: Ints, strengths: Floats
    ) -> None:
        self._batch, self._rules = batch, rules
        self.rows, self.places, self.strengths = rows, places, strengths

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, some: Ints | Bools) -> "Findings":
        parts = self.rows[some], self.places[some], self.strengths[some]
        return Findings(self._batch, self._rules, *parts)

    def by_row(self) -> Floats:
        """Each row's strongest breach, or 0."""
        strongest = np.zeros(len(self._batch))
        np.maximum.at(strongest, self.rows, self.strengths)
        return strongest

    def counts(self) -> Counter[str]:
        """Of the findings, by the rule's name."""
        counts = Counter(self.places[self.strengths >= FINDING].tolist())
        return sum((Counter({self._rules[at].name: n}) for at, n in counts.items()), Counter[str]())

    def to_frame(self, least: float = FINDING) -> pl.DataFrame:
        """The breaches of at least this strength, in words. Rows count from 0."""
        chosen = np.flatnonzero(self.strengths >= least)
        if not len(chosen):
            return NO_FINDINGS.clone()
        places, kinds = np.unique(self.places[chosen], return_inverse=True)
        rules, rows = [self._rules[place] for place in places.tolist()], self.rows[chosen]
        values, wordings = list[str | None](), list[Wording]()
        for kind, rule in enumerate(rules):
            batch = self._batch.take(rows[kinds == kind])
            values += batch.text(rule.column).to_list()
            wordings += rule.describe(batch)
        texts, expected = zip(*wordings, strict=True)
        said = _columns(value=values, expected=expected, text=texts)
        of_rules = _columns(
            column=[rule.column for rule in rules],
            kind=[rule.kind for rule in rules],
            rule=[rule.name for rule in rules],
            other_row=[None] * len(rules),
            sources=[rule.sources for rule in rules],
        )
        by_cell = said[np.argsort(np.argsort(kinds, kind="stable"))].hstack(of_rules[kinds])
        lines = by_cell.hstack(_columns(row=rows, strength=self.strengths[chosen]))
        return lines[:, SCHEMA.names()]


def _columns(**values: Any) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(name, cells, SCHEMA[name]) for name, cells in values.items()])
