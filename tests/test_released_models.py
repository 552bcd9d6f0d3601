"""Model files of every released format still open and give the same scores.

For a new format version or method, run this file to add its models. Never replace an old one.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import quietly

import oddrow
from oddrow.methods import METHODS
from oddrow.modelfile import FORMAT_VERSION

FOLDER = Path(__file__).parent / "models"
NEW = pl.read_csv(FOLDER / "new.csv", infer_schema=False)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("v*/*.oddrow")), ids=lambda path: path.stem)
def test_a_released_model_gives_its_scores(path):
    model, kept = (
        oddrow.load(path),
        json.loads((path.parent / "expected.json").read_text())[path.stem],
    )
    np.testing.assert_allclose(model.decision_function(NEW), kept["scores"], rtol=1e-4, atol=1e-5)
    assert model.threshold_ == pytest.approx(kept["threshold"])
    assert len(model.explain(NEW)) == NEW.height


def test_every_method_has_a_model_in_the_current_format():
    assert METHODS.keys() <= {path.stem for path in FOLDER.glob(f"v{FORMAT_VERSION}/*.oddrow")}


def add_models():
    from make_expenses import make_expenses

    table, faults = make_expenses(n_rows=60)
    table = table.with_columns(odd=pl.Series([row in faults for row in range(60)]))
    recipes = {name: {"method": name} for name in METHODS} | {
        "auto-clean": {"clean": True},
        "auto-labelled": {"label": "odd"},
        "aeadaboost-pca": {"method": "aeadaboost", "set": {"reducer": "pca"}},
        "aeadaboost-paper": {"method": "aeadaboost", "set": {"reducer": "kpca", "preset": "paper"}},
    }
    folder = FOLDER / f"v{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    record = folder / "expected.json"
    kept = json.loads(record.read_text()) if record.exists() else {}
    for name, options in recipes.items():
        if name not in kept:
            label = "odd" if METHODS[name.split("-")[0]].needs_labels else None
            model = quietly(oddrow.scan, table, ignore="odd", **{"label": label} | options).model
            model.save(folder / f"{name}.oddrow")
            kept[name] = {
                "threshold": model.threshold_,
                "scores": model.decision_function(NEW).tolist(),
            }
    record.write_text(json.dumps(kept, indent=1) + "\n")


if __name__ == "__main__":
    add_models()
