"""New fits give the recorded scores, so that no change of score goes unnoticed.

After a change that is meant to move them, run
`PYTHONPATH=examples python tests/test_golden_fits.py`.
"""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
from example_models import example_models, new_rows
from llvmlite.binding import get_host_cpu_name

RECORD = Path(__file__).parent / "golden" / "fits.json"
PLATFORM = " ".join([get_host_cpu_name(), *map(version, ["numpy", "numba", "scipy", "polars"])])
# A last digit, which differs between platforms, can change these fits' splits or draws.
UNSTEADY = {
    "aeadaboost-pca",
    "auto-events-labelled",
    "auto-geochem-sites",
    "auto-labelled",
    "featurebagging",
    "kdac",
    "lleadacost",
}


def fits():
    for name, model in example_models(n_rows=300):
        new = model.decision_function(new_rows(name))
        yield name, [model.threshold_, *model.decision_scores_[:10], *new[:10]]


def test_new_fits_give_the_recorded_scores():
    recorded, found = json.loads(RECORD.read_text()), dict(fits())
    unsteady = set() if recorded.pop("platform") == PLATFORM else UNSTEADY
    assert found.keys() == recorded.keys()
    moved = {n for n in found if not np.allclose(found[n], recorded[n], rtol=1e-3, atol=1e-4)}
    assert moved <= unsteady


if __name__ == "__main__":
    lines = [f' "{name}": {[float(f"{v:.7g}") for v in values]}' for name, values in fits()]
    lines.append(f' "platform": "{PLATFORM}"')
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
