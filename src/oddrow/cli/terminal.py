"""Results in the terminal."""

import json
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.text import Text

from oddrow.cli.console import make_console, make_table, say, show_table
from oddrow.cli.text import printable
from oddrow.messages import counted

if TYPE_CHECKING:
    from oddrow.core.detector import Detector

_MOST_RULES, _MOST_KEPT = 6, 4
_MEASURES = {
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
    "g_mean": "G-mean",
    "precision_at_n": "Precision at n",
    "accuracy": "Accuracy",
    "seconds": "Seconds",
}


def show_json(summary: dict[str, Any]) -> None:
    print(json.dumps(summary, indent=2, default=str))


def show_result(summary: dict[str, Any]) -> None:
    console = make_console()
    _show_columns(console, summary)
    if "time" in summary:
        console.print()
        say(console, _in_time(summary["time"]))
    if "labels" in summary:
        console.print(f"\n{_labels(summary)}")
    if "quality" in summary:
        _show_quality(console, summary["quality"])
    if "verdicts" in summary:
        counts = ", ".join(f"{count:,} {name}" for name, count in summary["verdicts"].items())
        console.print(f"\nVerdicts: {counts}. Reviewed rows are not listed.")
    if "drift" in summary:
        _show_drift(console, summary["drift"])
    if summary["rules"]:
        _show_rules(console, summary["rules"], summary["findings"])
    if groups := summary.get("groups"):
        console.print("\nGroups that lie apart from the other rows:")
        for group in groups:
            say(console, f"- about {group['rows']:,} rows ({group['share']:.0%}): {group['text']}")
    _show_top(console, summary)
    if summary.get("events", {}).get("count"):
        _show_events(console, summary["events"])
    if "hint" in summary:
        console.print()
        say(console, summary["hint"])


def _show_columns(console: Console, summary: dict[str, Any]) -> None:
    ruled = {rule["column"] for rule in summary["rules"]}

    def reading(column: dict[str, Any]) -> str:
        text = f"{column['kind']} ({column['detail']})" if column["detail"] else column["kind"]
        checked = ", but checked by rules" if column["name"] in ruled else ""
        return str(text) if column["used"] else f"left out: {text}{checked}"

    table = make_table("Columns", "Read as, in training" if "drift" in summary else "Read as")
    ordered = sorted(summary["columns"], key=lambda column: (not column["used"], reading(column)))
    for text, columns in groupby(ordered, reading):
        table.add_row(printable(", ".join(c["name"] for c in columns)), printable(text))
    table.columns[0].max_width = console.width // 2
    show_table(console, table)


def _show_top(console: Console, summary: dict[str, Any]) -> None:
    flagged = f"{summary['flagged']:,} of {counted(summary['rows'], 'row')} flagged"
    cut = f"score above {summary['threshold']:.3g}: {summary['cut']}"
    if verdicts := summary.get("verdicts"):
        left = summary["flagged"] - verdicts["anomaly"]
        decided = f"{verdicts['anomaly']:,} confirmed, {verdicts['normal']:,} cleared"
        flagged = f"{decided}, {left:,} left to review. {flagged}"
    console.print(Text.assemble("\n", (flagged, "bold"), f" by {summary['method']} ({cut})"))
    if "remark" in summary:
        say(console, summary["remark"])
    elif summary["flagged"] > (n_listed := len(summary["top"])):
        say(console, f"These are the {n_listed} oddest; --out FILE or --report FILE has the rest.")
    console.print()
    ids = list(summary["top"][0]["id"])[:1] if summary["top"] else []
    has_sites = any("site_km" in row for row in summary["top"])
    table = make_table("Row", *ids, *["Site km"] * has_sites, "Score", "Flag", "Why")
    for row in summary["top"]:
        names = ("" if row["id"][name] is None else printable(str(row["id"][name])) for name in ids)
        flag = Text("odd", "bold red") if row["flag"] else ""
        score = f"{row['score']:#.3g}".rstrip(".")
        km = ["" if row["site_km"] is None else f"{row['site_km']:,.1f}"] if has_sites else []
        table.add_row(f"{row['row']}", *names, *km, score, flag, printable(row["reason"]))
    show_table(console, table)


def _show_events(console: Console, events: dict[str, Any]) -> None:
    top = events["top"]
    rest = f" (the {len(top)} oddest; --events FILE has all)" if events["count"] > len(top) else ""
    console.print(Text.assemble("\n", (counted(events["count"], "event"), "bold"), rest, "\n"))
    whose = ["Entity"] if any(event["entity"] for event in top) else []
    table = make_table(*whose, "From", "To", "Rows", "Why")
    for event in top:
        names = (printable(event["entity"] or "") for _ in whose)
        start, end = ("" if event[side] is None else str(event[side]) for side in ("start", "end"))
        table.add_row(*names, start, end, f"{event['rows']:,}", printable(event["reason"]))
    show_table(console, table)


def _in_time(time: dict[str, Any]) -> str:
    whose = f", by {', '.join(time['entities'])}" if time["entities"] else ""
    delay = f" Labels count after {time['label_delay']}." if time["label_delay"] else ""
    other = "readings" if time["rows_are"] == "events" else "events"
    return (
        f"Rows are taken as {time['rows_are']} in {time['column']}{whose} "
        f"(otherwise give --rows-are {other}).{delay}"
    )


def _labels(summary: dict[str, Any]) -> str:
    return "Labels: " + ", ".join(f"{count:,} {name}" for name, count in summary["labels"].items())


def _show_quality(console: Console, quality: dict[str, Any]) -> None:
    heading = f"{quality['anomalies']:,} held-out anomalies against {quality['against']} rows"
    table = make_table(heading, *list(_MEASURES.values())[:2])
    for key, name in (("model", "this model"), ("without_labels", "without labels")):
        if key in quality:
            table.add_row(name, *(f"{value:.3f}" for value in quality[key].values()))
    console.print()
    show_table(console, table)
    if "without_labels" in quality:
        say(console, f"Split: {quality.get('split', 'at random')}.")
    else:
        caught, others = (f"{100 * quality[key]:.3g}%" for key in ("caught", "false_alarms"))
        say(console, f"The flags catch {caught} of the anomalies, and {others} of the other rows.")
    if "kinds" in quality:
        table = make_table("Kind of anomaly", "Rows", *list(_MEASURES.values())[:2], "Flagged")
        for kind in quality["kinds"]:
            ranking = (f"{kind[key]:.3f}" for key in quality["model"])
            name, count = printable(kind["kind"]), f"{kind['anomalies']:,}"
            table.add_row(name, count, *ranking, f"{kind['caught']:.0%}")
        console.print()
        show_table(console, table)
    if "remark" in quality:
        say(console, quality["remark"])


def _show_rules(console: Console, rules: list[dict[str, Any]], n_findings: int) -> None:
    """The most broken, each with an example; then one of each other kind."""
    found = counted(n_findings, "finding") if n_findings else "no finding"
    console.print(Text.assemble("\n", (f"{counted(len(rules), 'rule')}, {found}", "bold")))
    broken = [rule for rule in rules if rule["findings"]]
    for rule in broken[:_MOST_RULES]:
        say(console, f"- {rule['text']}: {counted(rule['findings'], 'finding')} [{rule['rule']}]")
        if example := rule["example"]:
            console.print(Text(printable(f"  row {example['row']:,}: {example['text']}"), "dim"))
    if rest := broken[_MOST_RULES:]:
        n_more = counted(sum(rule["findings"] for rule in rest), "finding")
        console.print(f"- and {n_more} of {counted(len(rest), 'other rule')}")
    if kept := [rule for rule in rules if not rule["findings"] and not rule["breaches"]]:
        texts = list({rule["kind"]: rule["text"] for rule in kept}.values())[:_MOST_KEPT]
        n_others = len(rules) - len(broken) - len(texts)
        more = f"; and {n_others:,} more" if n_others else ""
        console.print(printable(f"No finding for: {'; '.join(texts)}{more}."))
    if broken:
        console.print(
            "Findings count toward the score. --findings FILE lists them, and --skip-rule NAME "
            "turns a rule off."
        )


def _show_drift(console: Console, drift: dict[str, Any]) -> None:
    findings = drift["findings"]
    shares = (f"{100 * drift[key]:.3g}%" for key in ("flagged_share", "training_flagged_share"))
    heading = Text("Drift", "bold") if findings else "No drift"
    is_said = any(finding["kind"] == "flagged share" for finding in findings)
    flagged = "" if is_said else " ({} flagged, against {} of them)".format(*shares)
    end = ":" if findings else "."
    console.print(Text.assemble("\n", heading, " from the training rows", flagged, end))
    for finding in findings:
        say(console, f"- {finding['text']}")


def show_comparison(summary: dict[str, Any]) -> None:
    console, table = make_console(), make_table("Method", *_MEASURES.values())
    console.print(_labels(summary))
    how = f"{counted(summary['folds'], 'fold')}, {printable(summary['split'])}"
    console.print(f"Mean and standard deviation over {how}\n")
    for row in summary["methods"]:
        spreads = (row[f"{key}_sd"] for key in _MEASURES)
        cells = (
            f"{row[key]:.3f}" + ("" if spread is None else f" \u00b1{spread:.3f}")
            for key, spread in zip(_MEASURES, spreads, strict=True)
        )
        table.add_row(row["method"], *cells)
    show_table(console, table)
    console.print(f"\n{printable(summary['lead']['text'])}")


def show_gate(gate: dict[str, Any]) -> None:
    """Last, and on standard error, where a scheduler's log shows it."""
    console, failures = make_console(stderr=True), gate["failures"]
    if gate["passed"]:
        say(console, f"Passed: {', '.join(gate['fail_on'])}.")
    for check, group in groupby(failures, lambda failure: failure["check"]):
        console.print(Text(f"Failed on {check}:", "bold red"))
        for failure in (own := list(group))[:_MOST_RULES]:
            say(console, f"- {failure['text']}")
        if len(own) > _MOST_RULES:
            say(console, f"- and {len(own) - _MOST_RULES:,} more, which --json lists")


def show_written(*paths: str | Path | None) -> None:
    for path in filter(None, paths):
        make_console(stderr=True).print(f"Wrote {printable(str(path))}", soft_wrap=True)


def show_saved(model: "Detector", path: Path) -> None:
    has_rows = model.stores_rows or model.plan_.stage is not None
    holds = "training rows" if has_rows else "category names and value ranges"
    text = f"Saved {printable(str(path))}. It holds {holds}: share it as you would the data."
    make_console(stderr=True).print(text, soft_wrap=True)


def show_methods(methods: Mapping[str, type["Detector"]]) -> None:
    table = make_table("Method", "What it measures", "Parameters for --set")
    shared = ("contamination", "false_alarms", "n_jobs")
    for name, method in methods.items():
        own = [
            f"{key}={value}" for key, value in method().get_params().items() if key not in shared
        ]
        table.add_row(name, (method.__doc__ or "").partition("\n")[0], " ".join(own))
    console = make_console()
    show_table(console, table)
    console.print(f"\nEvery method also takes {', '.join(shared)}.")
