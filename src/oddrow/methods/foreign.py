"""A detector or classifier of scikit-learn or PyOD, behind oddrow's reading, cut and reasons."""

import inspect
import reprlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import Pipeline

from oddrow.core.detector import Detector
from oddrow.core.threshold import CutRule
from oddrow.features.matrix import Features
from oddrow.frozen import frozen
from oddrow.kernels.arrays import Floats
from oddrow.kernels.threads import using_threads
from oddrow.messages import InputError, note
from oddrow.methods import foreign_batches

_LARGEST = 1e30  # which the 32-bit floats of scikit-learn's trees can hold
_FAR, _WIDEST = 1e3, 1e6  # in scaled columns; in ranges of the training scores
_one_at_a_time = threading.RLock()  # since some change themselves as they score


@frozen()
class ForeignScorer:
    name: str
    width: int  # how many leading features it takes
    front: Any  # a pipeline's earlier steps, or None
    scores: Callable[[Floats], Floats]  # of what they give; higher is odder
    needs_batch: bool = False

    def score(self, rows: Features) -> Floats:
        X = np.clip(rows.X[:, : self.width], -_LARGEST, _LARGEST)
        with _running(self.name):
            return _checked(self.scores(X if self.front is None else self.front.transform(X)))


class Foreign(Detector):
    """What `method=` makes of another library's detector. It fits a clone."""

    detector: Any

    takes_raw_tables = True

    @classmethod
    def of(cls, detector: Any) -> "Foreign":
        if not (hasattr(detector, "fit") and hasattr(detector, "get_params")):
            raise InputError(
                "method takes a name, or a detector of oddrow, scikit-learn or PyOD, not "
                f"{reprlib.repr(detector)}."
            )
        last = _last_step(detector := _unfitted(detector))
        _scores_of(last)  # which refuses what gives none, before any work
        kind = ForeignClassifier if _needs_labels(last) else Foreign
        default = inspect.signature(type(last)).parameters.get("contamination")
        if default is not None and last.contamination != default.default:
            note(
                f"The contamination of {type(last).__name__} does not set the cut; pass top=N, or "
                'set={"contamination": SHARE}.'
            )
        return kind(detector=detector)

    @property
    def method_name(self) -> str:
        return type(_last_step(self.detector)).__name__

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, also the detector's own, under their own names."""
        return (self.detector.get_params() if deep else {}) | super().get_params()

    def set_params(self, **parameters: Any) -> Self:
        theirs = {k: parameters.pop(k) for k in parameters.keys() - self.get_params(deep=False)}
        super().set_params(**parameters)
        self.detector = clone(self.detector).set_params(**theirs)
        return self

    def _fit(self, rows: Features, labels: Floats) -> tuple[ForeignScorer, Floats | None]:
        # A constant surprise says nothing, and makes a covariance singular.
        is_idle = rows.values.size > 0 and np.ptp(rows.surprise) == 0
        X = np.clip(rows.X[:, : rows.X.shape[1] - is_idle], -_LARGEST, _LARGEST)
        last, front = _split(_unfitted(self.detector))
        y = (labels == 1).astype(np.int64) if self.needs_labels else None
        with _running(self.method_name):
            given = X if front is None else front.fit_transform(X, y)
            last.fit(given) if y is None else last.fit(given, y)
            scores, needs_batch = _scores_of(last), False
            if _is_pyod(last):
                scores, needs_batch = foreign_batches.row_by_row(last, given)
            own = None if self.needs_labels else _training_scores(last)
        return ForeignScorer(self.method_name, X.shape[1], front, scores, needs_batch), own

    def _cut_rule(self, scorer: ForeignScorer, rows: Features, scores: Floats) -> CutRule:
        if scorer.needs_batch:
            note(
                f"{scorer.name} scores a row among the others of its batch, so its reasons are "
                "rough, and a new row's score depends on the rows that come with it."
            )
        ceiling = np.inf
        if not scorer.needs_batch:
            with suppress(InputError):
                ceiling = scorer.score(Features(np.outer([-_FAR, _FAR], [1] * scorer.width))).max()
        cut = _outlying_cut(np.sort(scores), ceiling)
        return CutRule(least=cut, most=cut)

    def check_savable(self) -> None:
        raise InputError(
            f"{self.method_name} is another library's, and cannot be saved without a pickle, which "
            "model files never hold; use one of oddrow's methods, or pickle result.model yourself."
        )

    def __repr__(self) -> str:
        return " ".join(repr(self.detector).split())


class ForeignClassifier(Foreign):
    """Rows without a label count as normal."""

    needs_labels = True

    def _cut_rule(self, scorer: ForeignScorer, rows: Features, scores: Floats) -> CutRule:
        has_margin = hasattr(last := _last_step(self.detector), "decision_function")
        return CutRule("votes", 1, learnt=0.0 if has_margin and not _is_pyod(last) else 0.5)


def _outlying_cut(ordered: Floats, ceiling: float) -> float:
    """Scores that level off at a ceiling, as a forest's and a kernel's do, are stretched first."""
    lowest, span = float(ordered[0]), float(np.ptp(ordered)) or 1.0
    room = min(ceiling - lowest, _WIDEST * span) if ceiling >= ordered[-1] else 2 * span
    room = max(room, span * (1 + 1 / _WIDEST))
    cut = CutRule().outlying_cut(-np.log1p((lowest - ordered) / room))
    return max(lowest - room * float(np.expm1(-cut)), float(np.median(ordered)))


def _unfitted(detector: Any) -> Any:
    """Seeded like oddrow's own methods, and able to score new rows."""
    fresh = clone(detector)
    unseeded = (
        name
        for name, value in fresh.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    )
    fresh.set_params(**dict.fromkeys(unseeded, 0))
    if isinstance(last := _last_step(fresh), LocalOutlierFactor):
        last.set_params(novelty=True)
    return fresh


def _split(detector: Any) -> tuple[Any, Any]:
    """The last step, and a pipeline of any steps before it."""
    steps = []
    while isinstance(detector, Pipeline):
        *earlier, detector = (step for _, step in detector.steps)
        steps += earlier
    return detector, Pipeline([(str(n), step) for n, step in enumerate(steps)]) if steps else None


def _last_step(detector: Any) -> Any:
    return _split(detector)[0]


def _is_pyod(detector: Any) -> bool:
    return any(base.__module__.startswith("pyod.") for base in type(detector).__mro__)


def _needs_labels(detector: Any) -> bool:
    if not _is_pyod(detector):
        return bool(is_classifier(detector))
    y = inspect.signature(detector.fit).parameters.get("y")
    return y is not None and y.default is y.empty


def _scores_of(detector: Any) -> Callable[[Floats], Floats]:
    """scikit-learn's detectors and densities give odd rows low scores, and all others high."""
    is_upright = _is_pyod(detector) or isinstance(detector, Detector) or is_classifier(detector)
    if is_upright and hasattr(detector, "decision_function"):
        return partial(_signed, detector.decision_function, 1)
    if is_upright and hasattr(detector, "predict_proba"):
        return partial(_last_column, detector.predict_proba)
    for name in ("score_samples", "decision_function"):
        if hasattr(detector, name):
            return partial(_signed, getattr(detector, name), -1)
    raise InputError(
        f"{type(detector).__name__} gives rows no score; use an outlier detector, a density or a "
        "classifier, which has score_samples, decision_function or predict_proba."
    )


def _signed(scores: Callable[[Floats], Floats], sign: int, X: Floats) -> Floats:
    return sign * scores(X)


def _last_column(chances: Callable[[Floats], Floats], X: Floats) -> Floats:
    return chances(X)[:, -1]


def _training_scores(detector: Any) -> Floats | None:
    """Where the fit has them, no row is its own neighbour."""
    if isinstance(detector, LocalOutlierFactor):
        return _checked(-detector.negative_outlier_factor_)
    return _checked(detector.decision_scores_) if hasattr(detector, "decision_scores_") else None


def _checked(scores: Any) -> Floats:
    if np.isnan(values := np.asarray(scores, np.float64).ravel()).any():
        raise ValueError("some of its scores are NaN")
    return np.clip(values, -1e300, 1e300)


@contextmanager
def _running(name: str) -> Iterator[None]:
    with _one_at_a_time, using_threads(1):
        try:
            yield
        except ValueError as error:
            raise InputError(
                f"{name} failed on the table, which it gets as a scaled matrix without column "
                f"names: {str(error).strip().splitlines()[0]}"
            ) from error
