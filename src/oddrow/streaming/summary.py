"""All that is kept of scored rows. Summaries of consecutive rows join into one as small."""

from collections import Counter
from dataclasses import replace

import numpy as np

from oddrow.core.detector import Detector
from oddrow.core.profile import RowCounts
from oddrow.frozen import frozen
from oddrow.io.partition import Batch
from oddrow.kernels.arrays import Floats, Ints
from oddrow.rules.findings import FINDING, FLAG
from oddrow.streaming.events import Events
from oddrow.streaming.findings import TableFindings
from oddrow.streaming.top_k import TopK

_SAMPLE_ROWS, _SAMPLE_CELLS = 10_000, 1_000_000
_BINS = 60


@frozen()
class ScoreSummary:
    n_rows: int
    n_flagged: int
    top: TopK
    most_top: int
    sample: TopK
    edges: Floats
    counts: Ints  # of scores between the edges; the end bins are open
    findings_by_rule: Counter[str]
    n_breaking: int  # rows with a finding
    n_flagged_by_rule: int
    row_counts: RowCounts | None = None  # of new rows
    events: Events | None = None  # of rows in time; this alone grows, by a row for each event

    @property
    def n_findings(self) -> int:
        return self.findings_by_rule.total()

    @classmethod
    def of(
        cls,
        batch: Batch,
        scores: Floats,
        threshold: float,
        edges: Floats,
        most_top: int,
        findings: TableFindings,
    ) -> "ScoreSummary":
        top = TopK.of(batch.table, -scores, scores, most_top)
        sample = TopK.of(batch.table, batch.lots(), scores, _sample_size(batch.table.shape[1]))
        below = np.sort(scores).searchsorted(edges[1:-1], "right")
        counts = np.diff(below, prepend=0, append=len(scores))
        flags, strengths = scores > threshold, findings.by_row()
        broken = int((strengths >= FINDING).sum()), int((strengths[flags] >= FLAG).sum())
        n_flagged, by_rule = int(flags.sum()), findings.counts()
        return cls(len(scores), n_flagged, top, most_top, sample, edges, counts, by_rule, *broken)

    def joined(self, later: "ScoreSummary") -> "ScoreSummary":
        sample = self.sample.joined(later.sample, self.n_rows)
        events, row_counts = self.events, self.row_counts
        if row_counts is not None and later.row_counts is not None:
            row_counts = row_counts.joined(later.row_counts)
        if events is not None and later.events is not None:
            events = events.joined(later.events, self.n_rows)
        return replace(
            self,
            n_rows=self.n_rows + later.n_rows,
            n_flagged=self.n_flagged + later.n_flagged,
            top=self.top.joined(later.top, self.n_rows).lowest(self.most_top),
            sample=sample.lowest(_sample_size(sample.table.shape[1])),
            counts=self.counts + later.counts,
            findings_by_rule=self.findings_by_rule + later.findings_by_rule,
            n_breaking=self.n_breaking + later.n_breaking,
            n_flagged_by_rule=self.n_flagged_by_rule + later.n_flagged_by_rule,
            row_counts=row_counts,
            events=events,
        )

    def add_to(self, so_far: list["ScoreSummary"]) -> None:
        """Keep a running summary as the one item of a list."""
        so_far[:] = [so_far[0].joined(self) if so_far else self]


def score_edges(model: Detector) -> Floats:
    """Even bins with an edge on the cut, from the lowest training score to well past the cut."""
    ordered, cut = model.training_.ordered, model.threshold_
    low = min(float(ordered[0]), cut)
    reach = (cut - low) or float(ordered[-1] - low) or 1.0
    high = np.clip(ordered[-1], cut + reach / 4, cut + 2 * reach)
    step = max((high - low) / _BINS, 4 * np.spacing(abs(cut)))
    first = -max(1, int(np.ceil((cut - low) / step)))
    return np.asarray(cut + step * np.arange(first, first + _BINS + 1))


def _sample_size(width: int) -> int:
    return int(np.clip(_SAMPLE_CELLS // width, _SAMPLE_ROWS // 10, _SAMPLE_ROWS))
