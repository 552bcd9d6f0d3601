"""The interface that every detector shares."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from oddrow.checks import at_least, check_parameters
from oddrow.columns.frames import Table, as_frame, as_table
from oddrow.columns.infer import infer_plan, refuse_if_unusable
from oddrow.columns.plan import Cells, Plan
from oddrow.context.recipe import Recipe, recipe_of, with_signals
from oddrow.core.classifier import Classifier
from oddrow.core.context import Context, Weighing
from oddrow.core.copies import copy_groups, in_content_order
from oddrow.core.evidence import Evidence, note_unknown_rules
from oddrow.core.fitted import Fitted
from oddrow.core.folds import can_fold, cross_fitted, shared_by_copies
from oddrow.core.labels import Supervision, from_words
from oddrow.core.profile import Profile
from oddrow.core.scoring import score_rows
from oddrow.core.threshold import CutRule, Threshold
from oddrow.features.matrix import Features, Scorer, bounded
from oddrow.features.preprocessor import Preprocessor, refuse_gaps
from oddrow.files import PathLike, whole_or_nothing
from oddrow.geology.highs import learn_highs
from oddrow.kernels.arrays import Floats, Ints, require
from oddrow.kernels.threads import alongside, one_blas_thread, using_threads
from oddrow.messages import InputError, counted, note, progress
from oddrow.modelfile import archive
from oddrow.rules.learning import Learnt, learn_rules

_MOST_CELLS_SIDE_BY_SIDE = 1 << 21  # since each fold holds copies of the table
_MOSTLY = 0.75


class Seen(NamedTuple):
    """Of the training rows, what a scan would otherwise work out again. No model keeps it."""

    cells: Cells
    breaking: Ints  # the rows that break a rule, some more than once


class Detector(Classifier):
    """Scores rows, where higher is odder, and flags them, where 1 is an anomaly.

    contamination: flag this share of the training rows, in place of the default cut.
    false_alarms: the share of normal rows to flag; 0.01 after a fit on normal rows alone.
    n_jobs: the most threads to use; by default all.
    """

    registered_as: ClassVar[str] = ""
    scorer_type: ClassVar[Any]
    takes_raw_tables: ClassVar[bool] = False
    ignores_row_order: ClassVar[bool] = False  # so that the rows need no sorting
    leaves_own_row_out: ClassVar[bool] = False  # of the training scores that `_fit` returns
    tail_power: ClassVar[float] = 0.5  # gives noise a tail no heavier than exponential
    learns_rules: ClassVar[bool] = False
    weighs_signals: ClassVar[bool] = False  # of rows in time; otherwise it gets them as columns

    def _fit(self, rows: Features, labels: Floats) -> tuple[Scorer, Floats | None]:
        """The fitted state, and the training rows' scores if the fit has worked them out."""
        raise NotImplementedError

    def _by_row(self, known: Supervision, **given: Any) -> dict[str, Any]:
        """From the further arguments of its `fit`, an array by row for each of its `_fit`."""
        return {}

    def _for_input_rows(self, scorer: Any, places: Ints) -> Any:
        """For a state that holds something of each row. `places` says where each input row was."""
        return scorer

    def _cut_rule(self, scorer: Any, rows: Features, scores: Floats) -> CutRule:
        return CutRule(power=self.tail_power)

    def _weigh(
        self, recipe: Recipe, own: Floats, values: Floats, known: Supervision
    ) -> tuple[Weighing, Floats]:
        """How the recipe's signals join the rows' own scores, and the scores that this gives."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from rows. If y is all 0 they are taken as normal; otherwise some may be odd."""
        return self._fit_data(X, y)

    def fit_predict(self, X: Any, y: Any = None) -> Ints:
        return self.fit(X, y).labels_

    @property
    def method_name(self) -> str:
        return type(self).__name__

    def _fit_data(self, X: Any, y: Any, **given: Any) -> Self:
        table = as_table(X, raw := self.takes_raw_tables)
        is_typed = not raw or isinstance(table, np.ndarray)
        plan = Plan.of_numbers(table) if is_typed else infer_plan(as_frame(table))
        y, words = from_words(y)
        threshold = self.fit_plan(table, y, plan, encode=raw, **given).training_
        if words:
            self._state = self._state._replace(threshold=replace(threshold, classes=words))
        if threshold.labels is not None and np.mean(threshold.labels == 1) > _MOSTLY:
            note("Most rows have the label 1, which marks an anomaly; are the labels reversed?")
        return self

    def fit_plan(self, *arguments: Any, **options: Any) -> Self:
        """As `_fit_plan`, but gives the model."""
        self._fit_plan(*arguments, **options)
        return self

    def _fit_plan(
        self,
        table: Table,
        y: Any,
        plan: Plan,
        weights: Floats | None = None,
        *,
        clean: bool = False,
        verdicts: Any = None,
        encode: bool = True,
        tune_cut: bool = False,
        **given: Any,
    ) -> Seen:
        """Fit with a raw table's encoding in front, as `oddrow.scan` does.

        For a sample of a larger input, `weights` say how many rows each stands for in the cut.
        With `clean`, unlabelled rows are normal. `verdicts` are labels from the top of a ranking.
        With `tune_cut`, held-out scores choose the cut in place of a supervised method's own vote.
        """
        check_parameters(self)
        if len(table) < 2:
            raise InputError(
                f"The table has {counted(len(table), 'row')} (n_samples={len(table)}); "
                "a row can only be odd among others."
            )
        known = Supervision.of(len(table), y, verdicts, clean)
        is_taught = self._learns_from(known.labels) and not known.reviewed
        plan = with_signals(plan, not self.weighs_signals, known.labels if is_taught else None)
        refuse_if_unusable(plan)
        if self.needs_labels:
            known.require_both_kinds(self.method_name)
        with using_threads(self.n_jobs), one_blas_thread():
            cells = plan.read(table)
            if not encode:
                refuse_gaps(cells.numbers, plan)
            _refuse_if_identical(cells)
            progress(f"Fitting {self.method_name} on {counted(len(table), 'row')}")
            by_row = self._by_row(known, **given)
            learn_its_rules = partial(self._learn_rules, table, plan, cells, known.labels)
            learnt_rules = alongside(learn_its_rules) if self.learns_rules else None
            is_raw = encode and not isinstance(table, np.ndarray)
            profile = alongside(partial(Profile.of, table, plan)) if is_raw else Profile
            preprocessor, scorer, scores, rule = self._train(
                plan, cells, known.labels, encode, by_row
            )
            if tune_cut and rule.learnt is not None and not known.reviewed:
                rule = rule._replace(tunable=True)
            context, strengths = Context(), np.zeros(len(scores))
            if self.weighs_signals and (recipe := recipe_of(plan)):
                own, values = scores, recipe.values(as_frame(table))
                if (cut := recipe.cut) is not None and not (known.labels == 1).any():
                    # A row's own cells flag it only where they would without the signals.
                    offset = max(recipe.own_offset, rule.outlying_cut(np.sort(own)) - cut)
                    recipe = replace(recipe, own_offset=offset)
                    rule = rule._replace(least=cut, most=cut)
                weighing, scores = self._weigh(recipe, own, values, known)
                context = Context.of(weighing, recipe.signals, own, values, known)
                strengths = context.strengths(values).max(axis=1, initial=0)
            threshold = Threshold.fit(scores, known, weights, rule, self._learns_from(known.labels))
            evidence, breaking = Evidence(), np.empty(0, np.int64)
            if learnt_rules is not None:
                progress("Learning the table's rules")
                rules, findings = learnt_rules()
                note_unknown_rules(rules, self._skipped)
                evidence, breaking = Evidence.of(rules, threshold), findings.rows
                scores = evidence.lifted(evidence.lifted(scores, strengths), findings.by_row())
                threshold = replace(threshold, scores=scores)
        self._state = Fitted(preprocessor, scorer, threshold, evidence, context, profile())
        threshold.note_shortfalls(self._wanted())
        return Seen(cells, breaking)

    def _learn_rules(self, table: Table, plan: Plan, cells: Cells, labels: Floats) -> Learnt:
        # Ground away from the known sites is not known to be barren.
        sure = labels if plan.sites is None else np.where(labels == 1, 1, np.nan)
        return learn_rules(table, plan, cells, sure, self._skipped, learn_highs(plan, cells))

    def _train(
        self, plan: Plan, cells: Cells, labels: Floats, encode: bool, by_row: dict[str, Any]
    ) -> tuple[Preprocessor, Scorer, Floats, CutRule]:
        """Samples and folds are drawn from the rows in an order that their content gives."""
        all_normal, places = not labels.any(), None
        order = kept = np.arange(len(labels))
        if is_sorted := encode or all_normal or not self.ignores_row_order:
            order, is_kept = in_content_order(cells, labels, thinned=all_normal)
            kept, places = order if is_kept.all() else order[is_kept], np.empty_like(order)
            places[order] = np.arange(len(order)) if kept is order else np.cumsum(is_kept) - 1
            by_row = {name: values[kept] for name, values in by_row.items()}
        preprocessor = Preprocessor.fit(plan, cells, labels, order, kept, encode)
        rows, labels = preprocessor.rows(cells, True, kept if is_sorted else None), labels[kept]
        calibrates = all_normal or self._learns_from(labels)
        refits = calibrates and not self.leaves_own_row_out and can_fold(labels)
        scorer, scores = (self._cross_fit if refits else self._fit)(rows, labels, **by_row)
        scores = (
            score_rows(scorer, rows._replace(own=rows.X)) if scores is None else bounded(scores)
        )
        rule = self._cut_rule(scorer, rows, scores)
        if places is not None:
            scorer, scores = self._for_input_rows(scorer, places), scores[places]
        return preprocessor, scorer, scores, rule

    def _cross_fit(self, rows: Features, labels: Floats) -> tuple[Scorer, Floats | None]:
        scorer, scores = cross_fitted(
            lambda some: self._fit(rows.take(some), labels[some])[0],
            lambda scorer, held: score_rows(scorer, rows.take(held)),
            labels,
            copy_groups(rows.X),
            self._seeded and rows.X.size <= _MOST_CELLS_SIDE_BY_SIDE,  # a generator needs one order
        )
        return scorer, shared_by_copies(rows.X, scores)

    @property
    def _seeded(self) -> bool:
        return isinstance(getattr(self, "random_state", None), int | np.integer | None)

    def save(self, path: PathLike) -> None:
        """Write a model file, which `oddrow.load` opens."""
        with whole_or_nothing(path) as draft:
            archive.write(draft, self.file_contents())

    def check_savable(self) -> None:
        name, is_built_in = type(self).__name__, type(self).__module__.startswith("oddrow.")
        if name != self.registered_as and not is_built_in:
            raise InputError(f"A file of {name} could not be opened; add @oddrow.register to it.")

    def file_contents(self) -> dict[str, Any]:
        """The contents of this model's file."""
        self.check_savable()
        parameters = self.get_params()
        if not self._seeded:
            parameters["random_state"] = None  # a generator cannot be stored
        return {"method": type(self).__name__, "parameters": parameters} | self._fitted._asdict()

    @classmethod
    def restored(cls, read: archive.Reader) -> Self:
        model = cls().set_params(**read("parameters", dict))
        check_parameters(model, {"n_jobs", "skip_rules"})
        model._state = Fitted.read(read, cls.scorer_type)
        require(not np.isnan(model.threshold_), "cut")
        return model

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        # No classifier's type, since those must flag exactly the scores above 0.
        raw, binary = self.takes_raw_tables, ClassifierTags(multi_class=False)
        takes = InputTags(allow_nan=raw, string=raw, sparse=True)
        return Tags(None, TargetTags(required=False), classifier_tags=binary, input_tags=takes)


def _refuse_if_identical(cells: Cells) -> None:
    def same(values: Floats | Ints) -> bool:
        return np.array_equal(values, np.broadcast_to(values[0], values.shape), equal_nan=True)

    if all(same(part[:100]) for part in cells) and all(same(part) for part in cells):
        raise InputError("All rows are the same in the columns that can be used, so none is odd.")


def generator(random_state: Any) -> np.random.Generator:
    """A private generator: the global ones are never touched."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    elif random_state is not None and not isinstance(random_state, np.random.Generator):
        at_least(0)("random_state", random_state)
    return np.random.default_rng(random_state)
