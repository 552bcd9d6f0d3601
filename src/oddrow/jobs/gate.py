"""The checks of --fail-on. A good table passes them, whatever its size."""

from collections.abc import Iterator
from functools import reduce
from typing import TYPE_CHECKING, Any

from oddrow.columns.names import Names, as_list
from oddrow.core.profile import RowCounts
from oddrow.core.threshold import USUAL_FALSE_ALARMS
from oddrow.jobs.chance import Change, percent
from oddrow.jobs.drift import flagged_share
from oddrow.jobs.table_drift import loaded_again
from oddrow.kernels.statistics.counts import binomial_tail
from oddrow.messages import InputError, counted, gathering_notes, note, suggestion
from oddrow.rules.dependency import Dependency

if TYPE_CHECKING:
    from oddrow.jobs.outcome import Outcome
    from oddrow.jobs.result import Result

CHECKS = "flags", "findings", "drift"

_CHANCE = 0.005  # that a good table fails one check
_LEAST_RATIO = 1.5  # among millions of rows, any difference is beyond chance
_EVIDENCE_RATE = 0.005  # the most that a cut on evidence flags in an ordinary table


class GateError(Exception):
    """A table failed a check of `fail_on`. The outputs are written, and `result` is whole."""

    result: "Result"


def checks_named(names: Names) -> tuple[str, ...]:
    for name in (asked := [str(name) for name in as_list(names)]):
        if name not in CHECKS:
            raise InputError(f"--fail-on has no check {name!r}; {suggestion(name, CHECKS)}")
    return tuple(name for name in CHECKS if name in asked)


def run_checks(outcome: "Outcome") -> dict[str, Any]:
    """The summary's `gate`."""
    tests = _OF_NEW_ROWS if outcome.info is None else _OF_TRAINING_ROWS
    failures = [
        {"check": name, "text": text} for name in outcome.fail_on for text in tests[name](outcome)
    ]
    return {"fail_on": list(outcome.fail_on), "passed": not failures, "failures": failures}


def enforced(result: "Result") -> "Result":
    if (gate := result._outcome.gate) is None or gate["passed"]:
        return result
    error = GateError(" ".join(failure["text"] for failure in gate["failures"]))
    error.result = result
    raise error


def check_before_work(checks: tuple[str, ...], has_rules: bool, is_scan: bool) -> None:
    """No check may pass for want of anything to check."""
    if "findings" in checks and not has_rules:
        raise InputError(
            "--fail-on findings needs rules, and this model has none; fit one with the method "
            "auto, or leave the check out."
        )
    if "drift" in checks and is_scan:
        note("A scan has no earlier rows to drift from: it only checks for a table loaded twice.")


def _is_excess(change: Change, n_tests: int = 1) -> bool:
    return change.new > _LEAST_RATIO * change.old and change.p_value < _CHANCE / n_tests


def _new_flags(outcome: "Outcome") -> Iterator[str]:
    """The training rows' flagged share is the false-alarm rate, whichever rule set the cut."""
    totals = outcome.scored_dataset.summary()
    if _is_excess(change := flagged_share(outcome.model, totals)):
        yield f"{_flagged(outcome)}: {change}."


def _new_findings(outcome: "Outcome") -> Iterator[str]:
    """Half of the chance goes to the rules one by one, and half to a few breaches of many."""
    totals, rules = outcome.scored_dataset.summary(), outcome.rules
    n_old, failures = len(outcome.model.training_.scores), []
    # A gap that its group could fill is a finding, though no breach.
    dependencies = (rule for rule in outcome.model.rules_.rules if isinstance(rule, Dependency))
    gaps = {rule.name: int(rule.counts[:, 2].sum()) for rule in dependencies}
    usual = [
        (old or 0) + gaps.get(name, 0) for name, old in rules.select("rule", "breaches").rows()
    ]
    for rule, old in zip(rules.to_dicts(), usual, strict=True):
        n_learnt = max(n_old, rule["support"])  # repeats are counted beyond the sample
        change = Change.of_counts(rule["findings"], totals.n_rows, old, n_learnt)
        if _is_excess(change, 2 * len(rules)):
            found = counted(rule["findings"], "finding")
            failures.append(f"The rule that {rule['text']} has {found}: {change} [{rule['rule']}].")
    change = Change.of_counts(totals.n_breaking, totals.n_rows, sum(usual), n_old)
    if not failures and _is_excess(change, 2):
        failures.append(f"A rule is broken in {counted(totals.n_breaking, 'row')}: {change}.")
    return iter(failures)


def _new_drift(outcome: "Outcome") -> Iterator[str]:
    return (finding["text"] for finding in (outcome.drift or {})["findings"])


def _own_flags(outcome: "Outcome") -> Iterator[str]:
    """A row that is flagged for a broken rule is no false alarm."""
    totals, model = outcome.scored_dataset.summary(), outcome.model
    usual = USUAL_FALSE_ALARMS if model.training_.clean else _EVIDENCE_RATE
    rate, n_flagged = model.contamination or model.false_alarms or usual, totals.n_flagged
    is_large = n_flagged > _LEAST_RATIO * rate * totals.n_rows
    if is_large and binomial_tail(n_flagged, totals.n_rows, rate) < _CHANCE:
        yield f"{_flagged(outcome)}, where false alarms explain {percent(rate)}."
    elif totals.n_flagged_by_rule:
        yield f"{_flagged(outcome)}, {totals.n_flagged_by_rule:,} for a clear breach of a rule."


def _own_findings(outcome: "Outcome") -> Iterator[str]:
    """No earlier table shows any of them to be usual."""
    for rule in outcome.rules.to_dicts():
        if count := rule["findings"]:
            yield f"The rule that {rule['text']} has {counted(count, 'finding')} [{rule['rule']}]."


def _own_drift(outcome: "Outcome") -> Iterator[str]:
    batches, plan = outcome.scored_dataset.dataset.batches(), outcome.model.plan_
    with gathering_notes():  # the pass that scored gave them
        rows = reduce(RowCounts.joined, (RowCounts.of(batch.table, plan) for batch in batches))
    return (finding.text for finding in loaded_again(rows))


def _flagged(outcome: "Outcome") -> str:
    totals = outcome.scored_dataset.summary()
    verb = "is" if totals.n_flagged == 1 else "are"
    return f"{totals.n_flagged:,} of {counted(totals.n_rows, 'row')} {verb} flagged"


_OF_NEW_ROWS = dict(zip(CHECKS, (_new_flags, _new_findings, _new_drift), strict=True))
_OF_TRAINING_ROWS = dict(zip(CHECKS, (_own_flags, _own_findings, _own_drift), strict=True))
