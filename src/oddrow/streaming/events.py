"""Runs of one entity's flagged rows, joined across short breaks. Rows may come in any order."""

import numpy as np
import polars as pl

from oddrow.columns import cells
from oddrow.columns.frames import Table
from oddrow.columns.names import find_column
from oddrow.columns.plan import Plan
from oddrow.context.hashing import NO_KEY
from oddrow.context.recipe import recipe_of
from oddrow.context.runs import entity_keys
from oddrow.context.timeline import TIME, key
from oddrow.explain.reasons import Explanation, in_a_line
from oddrow.frozen import frozen
from oddrow.io.write.added import ROW
from oddrow.kernels.arrays import Floats, Ints
from oddrow.streaming.top_k import TopK


@frozen()
class Events:
    """In order of their start. A row without a time or an entity is an event by itself."""

    spans: pl.DataFrame  # key, start, end, reach (until when another would join it) and rows
    peaks: TopK  # each one's oddest row

    @classmethod
    def of(cls, plan: Plan, table: Table, scores: Floats, threshold: float) -> "Events | None":
        """None where rows have no time."""
        if plan.stage is None:
            return None
        rows = np.flatnonzero(scores > threshold)
        return cls.of_flagged(plan, TopK(table[rows], rows, -scores[rows], scores[rows]))

    @classmethod
    def of_flagged(cls, plan: Plan, flagged: TopK) -> "Events | None":
        if (recipe := recipe_of(plan)) is None:
            return None
        frame, by = plan.matched(flagged.table), recipe.subject
        facts = recipe.timeline.facts(frame, map(key, by))
        times = facts[TIME].to_numpy()
        spans = {"key": entity_keys(facts, by), "start": times, "end": times}
        spans |= {"reach": times + recipe.short_break(frame), "rows": np.ones(len(times), np.int64)}
        return cls(pl.DataFrame(spans), flagged)._merged()

    def __len__(self) -> int:
        return self.spans.height

    def joined(self, later: "Events", offset: int) -> "Events":
        spans = pl.concat([self.spans, later.spans])
        return Events(spans, self.peaks.joined(later.peaks, offset))._merged()

    def oddest(self, most: int) -> "Events":
        """The oddest first."""
        return self._take(np.argsort(self.peaks.keys, kind="stable")[:most])

    def to_frame(self, plan: Plan, why: list[Explanation]) -> pl.DataFrame:
        """`why` explains the peaks."""
        recipe = recipe_of(plan)
        assert recipe is not None
        moments = recipe.timeline.moments(np.concatenate(self.spans["start", "end"].to_numpy().T))
        columns = [", ".join(dict.fromkeys(one.column for one in each.reasons)) for each in why]
        return pl.DataFrame(
            {
                "entity": entity_names(plan.matched(self.peaks.table), recipe.subject),
                "start": moments[: len(self)],
                "end": moments[len(self) :],
                "rows": self.spans["rows"],
                "peak_score": self.peaks.values,
                ROW: self.peaks.rows + 1,
                "columns": pl.Series(columns, dtype=pl.String),
                "reason": pl.Series([in_a_line(each.reasons) for each in why], dtype=pl.String),
            }
        )

    def _take(self, places: Ints) -> "Events":
        return Events(self.spans[places], self.peaks.take(places))

    def _merged(self) -> "Events":
        spans = self.spans.with_row_index("place")
        spans = spans.with_columns(rank=self.peaks.keys, row=self.peaks.rows).sort("key", "start")
        reached = pl.col("reach").cum_max().shift().over("key")
        is_first = (pl.col("start") > reached).fill_null(True) | (pl.col("key") == NO_KEY)
        spans = spans.with_columns(event=is_first.cum_sum()).sort("rank", "row")
        spans = spans.group_by("event").agg(
            pl.first("place", "row", "key"), pl.min("start"), pl.max("end", "reach"), pl.sum("rows")
        )
        spans = spans.sort("start", "row")
        places = spans["place"].to_numpy().astype(np.int64)
        return Events(spans[self.spans.columns], self.peaks.take(places))


def entity_names(frame: pl.DataFrame, by: list[str]) -> pl.Series:
    if not by:
        return pl.repeat(None, frame.height, dtype=pl.String, eager=True)
    texts = pl.DataFrame(
        [cells.as_text(frame[str(find_column(name, frame.columns))]) for name in by]
    )
    return texts.select(pl.concat_str(pl.all(), separator=", ")).to_series()
