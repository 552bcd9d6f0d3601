"""Model files of every released format still open and give the same scores.

For a new format version or method, add its models with
`PYTHONPATH=examples python tests/test_released_models.py`. Never replace an old one.
"""

import json
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import get_args, get_origin, get_type_hints

import numpy as np
import pytest
from example_models import example_models, new_rows

import oddrow
from oddrow.modelfile.codec import _DTYPES as DTYPES
from oddrow.modelfile.migrations import FORMAT_VERSION
from oddrow.modelfile.tags import CLASSES, TAGS, stored_fields
from oddrow.registry import all_methods

FOLDER = Path(__file__).parent / "models"


@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("v*/*.oddrow")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_released_model_gives_its_scores(path):
    model, new = oddrow.load(path), new_rows(path.stem)
    kept = json.loads((path.parent / "expected.json").read_text())[path.stem]
    np.testing.assert_allclose(model.decision_function(new), kept["scores"], rtol=1e-4, atol=1e-5)
    assert model.threshold_ == pytest.approx(kept["threshold"])
    assert len(model.explain(new)) == new.height


def test_every_method_has_a_model_in_the_current_format():
    assert all_methods().keys() <= {
        path.stem for path in FOLDER.glob(f"v{FORMAT_VERSION}/*.oddrow")
    }


def test_every_stored_class_is_in_a_released_model():
    found = set()
    for path in FOLDER.glob(f"v{FORMAT_VERSION}/*.oddrow"):
        with zipfile.ZipFile(path) as archive:
            found |= set(re.findall(r'"type": ?"([^"]+)"', archive.read("manifest.json").decode()))
    assert schema().keys() <= found


def described(kind):
    """An annotation in the format's own terms, so that a class may change its name."""
    if kind in DTYPES:
        return f"{np.dtype(DTYPES[kind]).name} array"
    if parts := list(map(described, get_args(kind))):
        return (
            f"list of {parts[0]}"
            if get_origin(kind) in (list, Iterable)
            else " or ".join(sorted(parts))
        )
    return TAGS.get(kind) or (kind.__name__ if kind.__module__ == "builtins" else "any of its kind")


def schema():
    all_methods()  # which imports their classes
    ours = {tag: cls for tag, cls in sorted(CLASSES.items()) if cls.__module__.startswith("oddrow")}
    return {
        tag: {name: described(get_type_hints(cls)[name]) for name in stored_fields(cls)}
        for tag, cls in ours.items()
    }


def test_the_schema_changes_only_with_a_new_version():
    assert schema() == json.loads((FOLDER / f"v{FORMAT_VERSION}" / "schema.json").read_text())


def add_models():
    folder = FOLDER / f"v{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    if not (folder / "schema.json").exists():
        (folder / "schema.json").write_text(json.dumps(schema(), indent=1) + "\n")
    record = folder / "expected.json"
    kept = json.loads(record.read_text()) if record.exists() else {}
    for name, model in example_models(n_rows=60):
        if name not in kept:
            model.save(folder / f"{name}.oddrow")
            scores = model.decision_function(new_rows(name)).tolist()
            kept[name] = {"threshold": model.threshold_, "scores": scores}
    record.write_text(json.dumps(kept, indent=1) + "\n")


if __name__ == "__main__":
    add_models()
