"""Model files of every released format still open and give the same scores.

For a new format version or method, add its models with
`PYTHONPATH=examples python tests/test_released_models.py`. Never replace an old one.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from make_expenses import make_expenses
from make_sediments import make_sediments
from support import quietly

import oddrow
from oddrow.methods import METHODS
from oddrow.modelfile import FORMAT_VERSION
from oddrow.workflow import dataset, sampling

FOLDER = Path(__file__).parent / "models"


def new_rows(name):
    file = "new-assays.csv" if "geochem" in name else "new.csv"
    return pl.read_csv(FOLDER / file, infer_schema=False)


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
    assert METHODS.keys() <= {path.stem for path in FOLDER.glob(f"v{FORMAT_VERSION}/*.oddrow")}


def models_to_keep():
    """Each method, and each option that stores classes of its own."""
    table, faults = make_expenses(n_rows=60)
    table = table.with_columns(odd=pl.Series([row in faults for row in range(60)]))
    top = quietly(oddrow.scan, table, ignore="odd").top
    verdicts = top.with_columns(oddrow_verdict=pl.Series(["anomaly", "normal"] * 5))
    recipes = {name: {"method": name} for name in METHODS} | {
        "auto-clean": {"clean": True},
        "auto-labelled": {"label": "odd"},
        "auto-reviewed": {"verdicts": verdicts},
        "auto-within": {"within": "kind", "missing": ["see receipt"]},
        "aeadaboost-pca": {"method": "aeadaboost", "set": {"reducer": "pca"}},
        "aeadaboost-paper": {"method": "aeadaboost", "set": {"reducer": "kpca", "preset": "paper"}},
    }
    for name, options in recipes.items():
        label = "odd" if METHODS[name.split("-")[0]].needs_labels else None
        yield name, quietly(oddrow.scan, table, ignore="odd", **{"label": label} | options).model
    assays = {"geochem": True, "log_ratios": True, "coords": ["lon", "lat"]}
    yield "auto-geochem", quietly(oddrow.scan, make_sediments()[0][:80], **assays).model
    limits = patch.object(dataset, "MOST_CELLS_HELD", 0), patch.object(sampling, "MOST_ROWS", 40)
    with TemporaryDirectory() as scratch, limits[0], limits[1]:
        table.write_csv(path := Path(scratch, "large.csv"))
        yield "auto-sampled", quietly(oddrow.scan, path, ignore="odd", top=3).model


def add_models():
    folder = FOLDER / f"v{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    record = folder / "expected.json"
    kept = json.loads(record.read_text()) if record.exists() else {}
    for name, model in models_to_keep():
        if name not in kept:
            model.save(folder / f"{name}.oddrow")
            scores = model.decision_function(new_rows(name)).tolist()
            kept[name] = {"threshold": model.threshold_, "scores": scores}
    record.write_text(json.dumps(kept, indent=1) + "\n")


if __name__ == "__main__":
    add_models()
