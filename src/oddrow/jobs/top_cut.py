"""The options that replace a model's cut, and the cut below the top rows of a whole input."""

from dataclasses import replace

import numpy as np

from oddrow import checks
from oddrow.core import cuts
from oddrow.messages import InputError
from oddrow.streaming.decided import Decided
from oddrow.streaming.events import Events
from oddrow.streaming.runner import Runner
from oddrow.streaming.scored_dataset import ScoredDataset


def check_cut(top: int | None, false_alarms: float | None, cost: float | None = None) -> None:
    if top is not None:
        checks.check_count("--top", top)
    if false_alarms is not None:
        checks.check_share("--false-alarms", false_alarms)
    if [top, false_alarms, cost].count(None) < 2:
        names = "--top and --false-alarms" if cost is None else "--top, --false-alarms and --cost"
        raise InputError(f"{names} each set the cut; give only one.")


def cut_below_top(
    scored_dataset: ScoredDataset, top: int, decided: Decided, run: Runner
) -> ScoredDataset:
    """A fit sees only a sample, and no repeats, so score all rows before flagging any."""
    summary, model = scored_dataset.summary(run), scored_dataset.scoring.model
    cut = cuts.top_cut(np.sort(summary.top.values[~np.isin(summary.top.rows, decided.rows)]), top)
    scoring = scored_dataset.scoring.with_model(model.with_top_cut(top, cut))
    if len(decided.rows):  # their scores move with the cut
        return ScoredDataset(scored_dataset.dataset, scoring)
    scored_dataset.scoring = scoring
    flagged = summary.top.take(np.flatnonzero(summary.top.values > cut))
    events = Events.of_flagged(model.plan_, flagged)
    scored_dataset.known_summary = replace(summary, n_flagged=len(flagged.rows), events=events)
    return scored_dataset
