"""Each detector beside its fastest peer: a fit, the training rows' scores and as many new ones."""

import traceback
from collections import defaultdict
from functools import partial
from statistics import geometric_mean

import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from timing.measure import cost_of_call, print_head, print_row, verdict
from timing.tables import make_task, scaled_rows

_MEAN_TARGET = 10
_WARM_UP_ROWS = 400
_ROWS_WORTH_A_HEAT, _PLAINLY_SLOWER = 10_000, 2
_SAME_RANKS, _LIKE_RANKS, _AUC_MARGIN = 0.99, 0.9, 0.03


def report(cells, folder, scale):
    print_head(
        "Fit plus score",
        *("Method", "Data", "Rows x columns", "oddrow", "Fastest peer", "Its cost"),
        *("Ratio", "Target", "Met", "Agreement"),
    )
    ratios, n_met, warm, by_family = [], 0, set(), defaultdict(list)
    for cell in cells:
        task = make_task(cell.table, scaled_rows(cell.n_rows, scale), cell.n_columns, folder)
        contest = cell.family(cell.method, task.train.shape)
        try:
            for name, run in {cell.method: contest.ours, **contest.peers}.items():
                if (cell.family, name) not in warm:
                    run(task.head(_WARM_UP_ROWS))
                    warm.add((cell.family, name))
            ours = cost_of_call(partial(contest.ours, task))
            peer, theirs = _fastest(contest.peers, task)
        except Exception as error:  # one cell must not cost the whole run
            traceback.print_exc()
            print_row(
                cell.method, cell.table, f"failed: {error!r:.80}", *[""] * 5, verdict(False), ""
            )
            continue
        ratios.append(theirs.seconds / ours.seconds)
        by_family[cell.family.__name__].append(ratios[-1])
        met = ratios[-1] >= contest.target
        n_met += met
        print_row(
            *(cell.method, cell.table, "{:,} x {}".format(*task.train.shape), ours, peer, theirs),
            *(f"{ratios[-1]:.1f}x", f"{contest.target}x", verdict(met)),
            _agreement(contest, task, ours.result, theirs.result),
        )
    mean = geometric_mean(ratios)
    print_row(
        *("Geometric mean", "", f"{len(ratios)} cells", "", "", ""),
        *(f"{mean:.1f}x", f"{_MEAN_TARGET}x", verdict(mean >= _MEAN_TARGET), ""),
    )
    print(f"\n{n_met} of {len(cells)} cells meet their targets.")
    print_head("By family", "Family", "Cells", "Geometric mean", "Least", "Most")
    for family, own in by_family.items():
        print_row(family, len(own), *(f"{of(own):.1f}x" for of in (geometric_mean, min, max)))


def _fastest(peers, task):
    """A heat on a quarter of a large table drops the peers that are plainly slower."""
    if len(peers) > 1 and len(task.train) >= _ROWS_WORTH_A_HEAT:
        quarter = task.head(len(task.train) // 4)
        heat = {name: cost_of_call(partial(run, quarter), 1).seconds for name, run in peers.items()}
        limit = _PLAINLY_SLOWER * min(heat.values())
        peers = {name: run for name, run in peers.items() if heat[name] <= limit}
    costs = {name: cost_of_call(partial(run, task)) for name, run in peers.items()}
    return min(costs.items(), key=lambda pair: pair[1].seconds)


def _agreement(contest, task, ours, theirs):
    """Rank correlation. Where chance parts the two sides, ours must find the anomalies as well."""
    rank = spearmanr(ours, theirs).statistic
    text, agrees = f"{rank:.3f}", rank >= _SAME_RANKS
    if not agrees and np.allclose(ours, theirs, rtol=0, atol=0.01 * np.mean(np.abs(ours))):
        return "equal values"  # but a peer's rounding orders rows that tie
    if not agrees and not contest.exact:
        truth = task.labels if contest.ranks_training_rows else task.new_labels
        our_auc, their_auc = (roc_auc_score(truth, scores) for scores in (ours, theirs))
        text += f"; AUC {our_auc:.2f} against {their_auc:.2f}"
        agrees = rank >= _LIKE_RANKS or our_auc >= their_auc - _AUC_MARGIN
    return text if agrees else f"**differs**: {text}"
