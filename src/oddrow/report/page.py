"""A result as one HTML file that needs nothing else."""

import base64
import hashlib
import html
import json
from collections import Counter
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from oddrow.messages import counted
from oddrow.report import drivers
from oddrow.report.contents import Contents, Contest, Judged, Survey
from oddrow.report.listing import LONGEST_REASON, Listing
from oddrow.report.plots import drawings
from oddrow.report.text import legible, percent, show_score
from oddrow.tables.added import ADDED_COLUMNS, FLAG, ROW, SCORE, VERDICT

if TYPE_CHECKING:
    from jinja2 import Environment

_ROWS_IN_A_FILE, _ROWS_IN_A_NOTEBOOK = 1000, 100
_SCRIPTS = ("charts.js", "marks.js", "review.js")
_LONGEST_SENTENCE = 500
_MOST_VIEWS = 6
_AREA_QUOTED = 0.1


def page(contents: Contents | Contest) -> str:
    return _render(contents, in_notebook=False)


def embedded(contents: Contents | Contest) -> str:
    """For a notebook. The frame keeps the page's styles, keys and ids to itself."""
    source = html.escape(_render(contents, in_notebook=True))
    style = "width:100%;height:46rem;border:1px solid #d5dbe1;border-radius:8px"
    return f'<iframe title="oddrow report" style="{style}" srcdoc="{source}"></iframe>'


def _render(contents: Contents | Contest, in_notebook: bool) -> str:
    from oddrow.report.canvas import as_svg

    unshown = {f"view_{number}" for number in range(_MOST_VIEWS + 1, 100)}
    plots = {
        name: {"title": drawing.title, "svg": as_svg(drawing.draw, name)}
        for name, drawing in drawings(contents).items()
        if name not in unshown
    }
    facts = {"title": contents.title, "summary": contents.summary, "plots": plots}
    if isinstance(contents, Contest):
        template = "comparison.html"
    else:
        template = "result.html"
        facts |= _of_rows(contents, _ROWS_IN_A_NOTEBOOK if in_notebook else _ROWS_IN_A_FILE)
    script = "\n".join(map(_asset, _SCRIPTS))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assets = {"style": _asset("page.css"), "script": script, "script_hash": digest}
    return _templates().get_template(template).render(facts, **assets, in_notebook=in_notebook)


def _of_rows(contents: Contents, most_rows: int) -> dict[str, Any]:
    summary, listing = contents.summary, Listing.of(contents, most_rows)
    listed = contents.listed.head(len(listing.lines))
    explanations = contents.explanations[: listed.height]
    spreads = drivers.Spreads(contents, explanations)
    own = listed.drop(ROW, VERDICT, *ADDED_COLUMNS, strict=False)[:, : len(listing.names)]
    names = own.columns
    ids = [
        names.index(c["name"])
        for c in summary["columns"]
        if c["kind"] == "id" and c["name"] in names
    ]
    rows = [
        {
            "row": row,
            "score": score,
            "flag": flag,
            "id": legible(cells[ids[0]], 40) if ids else None,
            "reasons": [legible(reason.text, LONGEST_REASON) for reason in why.reasons],
            "group": drivers.shared_reason(why) if flag else None,
        }
        for (row, score, flag), cells, why in zip(
            listed.select(ROW, SCORE, FLAG).iter_rows(), listing.cells, explanations, strict=True
        )
    ]
    groups = Counter(row["group"] for row in rows if row["flag"]).most_common(8)
    data = vars(listing) | {
        "left_out": None,
        "file": f"{_stem(contents.title)}-verdicts.csv",
        "ranks": drivers.ranks(contents.model.plan_, own),
        "spreads": spreads.columns,
        "drivers": [[spreads.of(reason) for reason in why.reasons] for why in explanations],
    }
    return {
        "rows": rows,
        "id_name": listing.names[ids[0]] if ids else None,
        "listing": listing,
        "groups": [group for group, _ in groups],
        "group_sizes": [size for _, size in groups],
        "readings": _readings(summary["columns"]),
        "confusion": contents.judged and _confusion(contents.judged, summary["threshold"]),
        "search": contents.survey and _search(contents.survey),
        # Without "<", no text can end the element that holds the data.
        "data": json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c"),
    }


def _stem(title: str) -> str:
    name = title.replace("\\", "/").rpartition("/")[2].partition(".")[0][:60]
    return "".join(c if c.isalnum() or c in "-_" else "-" for c in name).strip("-") or "oddrow"


def _readings(columns: list[dict[str, Any]]) -> list[tuple[bool, str, str, list[str]]]:
    """Columns that were read alike, together, and those that the model uses first."""

    def reading(column: dict[str, Any]) -> tuple[bool, str, str]:
        return not column["used"], column["kind"], column["detail"]

    return [
        (*how, [column["name"] for column in alike])
        for how, alike in groupby(sorted(columns, key=reading), reading)
    ]


def _confusion(judged: Judged, threshold: float) -> dict[str, int]:
    kinds = 2 * judged.truth.astype(np.int64) + (judged.scores > threshold)
    counts = map(round, np.bincount(kinds, judged.weights, 4).tolist())
    return dict(zip(("passed", "false_alarms", "missed", "found"), counts, strict=True))


def _search(survey: Survey) -> dict[str, Any] | None:
    if not len(survey.area_searched):
        return None
    found = survey.sites_found[survey.area_searched <= _AREA_QUOTED].max(initial=0)
    return {"area": _AREA_QUOTED, "found": found, "radius": survey.radius_km}


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    def tidied(value: Any) -> Any:
        """Whatever a template prints is legible, unless it is marked as our own markup."""
        return legible(value, _LONGEST_SENTENCE) if type(value) is str else value

    templates = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=tidied,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"counted": counted, "legible": legible, "percent": percent}
    templates.filters |= {"score": show_score, "whole": "{:,}".format, "fixed": "{:.3f}".format}
    return templates
