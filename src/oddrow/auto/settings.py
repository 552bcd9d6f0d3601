"""Auto's values. Those that scoring needs are copied into the fitted state, and so into its file.

Tuned: chosen by mean ROC AUC and average precision on the 43 ADBench sets, unless said otherwise.
Derived: follows from a formula. Limit: bounds time or memory, and more would do no harm.
"""

from typing import NamedTuple


class PerAnomaly(NamedTuple):
    """A number of other rows that grows with the known anomalies."""

    each: int
    least: int
    most: int

    def given(self, n_anomalies: int) -> int:
        return min(max(self.each * n_anomalies, self.least), self.most)


class AgainstNormals(NamedTuple):
    """Each fold's trees, where the other rows are known to be normal."""

    others: PerAnomaly = PerAnomaly(3, 200, 1500)
    boosted_trees: int = 60  # on the plain columns
    boosted_on_measures: int = 30
    rate: float = 0.25
    damping: float = 2.0
    more_cuts: int = 10
    extra_trees: int = 25  # on the plain columns, and as many on all features
    extra_depth: int = 10


class Learnt(NamedTuple):
    """The weights of the measures that were learnt across data sets, by benchmarks/blend.py."""

    rare_values: float
    zero: float
    floor: float
    lowest: float
    mahalanobis: float
    short_tails: float
    overshoot: float


class Settings(NamedTuple):
    # Without labels
    sample: int = 10_000  # limit
    reference: int = 1024  # limit: rows that distances are measured to
    relation_rows: int = 4000  # limit
    neighbours: int = 16  # tuned
    scouts: tuple[int, int] = (128, 36)  # tuned: the rows, and neighbours, that find the core
    forest: tuple[int, int] = (100, 256)  # tuned: trees, and rows for each
    core_share: float = 0.7  # tuned
    trusted_share: float = 0.97  # tuned: the rows that relations are learnt from
    population: float = 0.03  # tuned on planted tables: a category with its own core
    sharpness: float = 3.0  # tuned: of the soft maximum
    # Tuned on planted tables. These are poor on most data, but each alone sees some kind of
    # anomaly, so they count only when extreme.
    offsets: tuple[tuple[str, float], ...] = (
        ("easily isolated", 0.2),
        ("sparser than its neighbours", 0.6),
        ("far in plain units", 0.8),
        ("broken relation", 1.0),
        ("breaks a normal relation", 1.6),
    )
    learnt: Learnt = Learnt(2.0, 1.0, 0.1, 0.0, 0.35, 1.0, 0.0)  # without labels
    nats_unit: float = 2.0  # tuned: the scale of measures in nats, which is the same in any table
    peer_cells: int = 200_000  # limit
    lead_of_peers: float = 1.0  # tuned on sales and planted tables: added to the other offsets
    surprise_nats: tuple[float, ...] = (0, 3, 4.6, 6.9, 9.2, 50)  # derived: 4.6 is 1 row in 100
    surprise_scores: tuple[float, ...] = (-2, 0.3, 1.4, 2.8, 3.6, 6)  # tuned on planted tables

    # With normal rows
    clean_reference: int = 8192  # limit
    rows_for_a_column: int = 20  # derived: with fewer, a fit flatters its rows by over 5%
    fewest_normals: int = 10  # tuned
    normals_for_half: int = 20  # tuned
    residual_weights: tuple[tuple[float, ...], ...] = (
        (0.15, 0.1, 0.15),
        (0.15, 0.3, 0.15),
    )  # tuned
    learnt_on_normals: Learnt = Learnt(0.75, 0.5, 0.0, 0.1, 0.0, 0.5, 0.5)
    residual_ridge: float = 0.02  # tuned
    most_copies: int = 5  # tuned: of one neighbour that count

    # With known anomalies. All are tuned, on OddBench too, but the largest sizes are limits.
    folds: int = 6  # which two or three threads share evenly; the trees below are for each
    against_normals: AgainstNormals = AgainstNormals()
    most_anomalies: int = 10_000
    most_others: int = 30_000
    extra_others: PerAnomaly = PerAnomaly(6, 25, 4000)  # few, so hidden anomalies seldom mislead
    extra_anomalies: int = 1500
    extra_trees: tuple[tuple[int, int], ...] = ((6, 120), (8, 50), (10, 25))  # by depth, for a half
    smoothing: float = 0.03  # of the extra trees' odds
    boosted_others: PerAnomaly = PerAnomaly(20, 100, 6000)
    boosted_trees: int = 100
    boosted_depth: int = 6
    boosted_rate: float = 0.18
    boosted_damping: float = 3.0
    subsample: float = 0.7
    few_anomalies: int = 8  # below this, every boosted tree sees them all
    anomalies_at_once: int = 3000
    logistic_others: PerAnomaly = PerAnomaly(100, 1500, 8000)
    logistic_columns: int = 200
    logistic_penalty: float = 0.3
    nearest_others: PerAnomaly = PerAnomaly(40, 200, 4000)
    nearest_anomalies: int = 2000
    nearest_labels: int = 8
    votes_with_few: tuple[float, ...] = (6, 2.5, 1, 2, 2.2)  # and last, the ensemble's
    votes_with_many: tuple[float, ...] = (7, 2, 1.2, 1, 1)
    lead_of_votes: tuple[float, float] = (1.75, 4.25)  # over the ensemble alone, with few and many
    anomalies_for_half: int = 30
    fewest_to_weigh: int = 25
    blend_penalty: float = 10.0

    # After a review: tuned on benchmarks/review.py
    most_verdicts: int = 500  # limit
    verdict_scores: tuple[float, float] = (-2.5, 5.0)  # normal and anomaly, from the median score
    crowd: tuple[int, int] = (10, 40)  # rows like an anomaly: still few, and a crowd
    rise_in_a_crowd: float = 2.0  # which keeps ordinary rows under the cut
    alarm_ranks: tuple[float, float] = (0.7, 0.95)  # where a normal verdict counts: not, and wholly
    excused: tuple[float, float] = (0.3, 1.0)  # how much odder a row is: wholly, and not at all
    verdict_noise: float = 0.1
    kernel_weights: tuple[float, ...] = (0.5, 0.3, 0.3)  # values, whitened values, measures
    kernel_reach: float = 0.25
    mark_weight: float = 0.5


SETTINGS = Settings()
