"""From the manifest of each released format to the next. Each step is a pure function."""

import re
from collections.abc import Callable
from typing import Any

Node = dict[str, Any]
Fetch = Callable[[str], Any]  # reads one of the file's arrays

FORMAT_VERSION = 4

# Formats 1 and 2 named classes. The tag of one that is not listed is its name in kebab case.
_TAGS = {
    "Inputs": "preprocessor",
    "Usual": "column-stats",
    "Training": "threshold",
    "ColumnScaling": "scaler",
    "Scales": "log-scaler",
    "Scaling": "member-scaler",
    "Clues": "classifier-features",
    "Remoteness": "knn-distance",
    "LocalRemoteness": "knn-distance-ratio",
    "Isolability": "isolation-depth",
    "Likeness": "verdict-kernel",
    "Aspect": "gaussian-kernel",
    "Marks": "mark-kernel",
    "Nearness": "nearest-labels",
}
_RENAMED = {
    "preprocessor": {"usual": "stats", "usual_if_normal": "normal_stats"},
    "member-scaler": {"squash": "asinh"},
    "ensemble": {"views": "groups", "handicaps": "offsets"},
    "supervised": {"clues": "features"},
    "classifier-features": {"records": "encodings"},
    "classifiers": {"nearness": "nearest_labels"},
    "blend": {"handicap": "offset"},
    "reviewed": {"likeness": "kernel"},
    "verdict-kernel": {"aspects": "gaussians"},
    "gaussian-kernel": {"say": "weight"},
    "mark-kernel": {"say": "weight"},
    "hard-vote": {"says": "vote_weights"},
    "confident-vote": {"says": "vote_weights"},
    "plane-vote": {"says": "vote_weights"},
}
# What was a constant in the code.
_ADDED: dict[str, Node] = {
    "assay": {"depletion": 0.25, "over_range": 1.5},
    "encoding": {"surprise_unit": 1.5},
    "ensemble": {"sharpness": 3.0},
    "residual": {"most_copies": 5},
    "nearest-labels": {"k": 8},
    "classifiers": {"smoothing": 0.03},
    "blend": {"sharpness": 2.0},
    "reviewed": {"excused": [0.3, 1.0]},
    "code-and-error": {"error_weight": 2.0},
    "kernel-sphere": {"knee": 1e-3},
}
_LEARNT = "the cut that the method learnt from the labels"
_WITH_OWN_SCALES = ("log-scaler", "member-scaler", "ensemble", "mahalanobis", "view-factors")


def migrated(manifest: Node, fetch: Fetch) -> Node:
    for version in range(manifest["version"], FORMAT_VERSION):
        manifest = _STEPS[version](manifest, fetch)
    return manifest


def _format_2_to_3(manifest: Node, fetch: Fetch) -> Node:
    parts = {"preprocessor": "inputs", "scorer": "scorer", "threshold": "training"}
    state = {new: _each_instance(manifest[old], _tagged) for new, old in parts.items()}
    state["preprocessor"] = _each_instance(state["preprocessor"], _with_transforms)
    state["evidence"], state["context"] = {"type": "evidence"}, {"type": "context"}
    threshold, parameters = state["threshold"], manifest["parameters"]
    bulk, own = threshold.pop("bulk_cut"), threshold.pop("own_cut")
    threshold |= {
        "default_cut": bulk if own is None else own,
        "default_rule": "where the scores leave the bulk" if own is None else _LEARNT,
        "tunable": state["scorer"]["type"] in ("ensemble", "supervised"),
        "clean": threshold["labels"] is not None and not fetch(threshold["labels"]).any(),
        "steadiness": 0.0,
    }
    if not threshold["clean"]:  # it had no effect
        parameters = {**parameters, "false_alarms": None}
    return {"method": manifest["method"], "parameters": parameters} | state


def _tagged(node: Node) -> Node:
    name = str(node["type"])
    if name == "View":  # which two classes were called
        name = "MemberGroup" if "members" in node else "SubspaceView"
    tag = _TAGS.get(name) or re.sub(r"\B(?=[A-Z])", "-", name).lower()
    node = {_RENAMED.get(tag, {}).get(key, key): value for key, value in node.items()}
    if tag in _WITH_OWN_SCALES:
        scale = node.pop("scale" if "scale" in node else "spread")
        node["scaler"] = {"type": "scaler", "centre": node.pop("centre"), "scale": scale}
    return node | _ADDED.get(tag, {}) | {"type": tag}


def _with_transforms(node: Node) -> Node:
    """A plan's chemistry is one of its transforms."""
    if node["type"] != "plan":
        return node
    transforms = [node["chemistry"]] if node.get("chemistry") else []
    return {key: v for key, v in node.items() if key != "chemistry"} | {"transforms": transforms}


def _each_instance(value: Any, change: Callable[[Node], Node]) -> Any:
    if isinstance(value, list):
        return [_each_instance(item, change) for item in value]
    if isinstance(value, dict):
        return change({key: _each_instance(item, change) for key, item in value.items()})
    return value


# Formats 2 and 4 otherwise only added classes, and fields whose defaults are what was done before.
_STEPS: dict[int, Callable[[Node, Fetch], Node]] = {
    1: lambda same, _: same,
    2: _format_2_to_3,
    3: lambda manifest, _: manifest | {"profile": {"type": "profile"}},
}
