"""A fit of each method, and of each option that stores classes of its own."""

from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import polars as pl
from example_tables import of_every_kind, payments, readings, sales
from make_expenses import make_expenses
from make_sediments import make_sediments
from support import quietly

import oddrow
from oddrow.io import dataset
from oddrow.jobs import sampling
from oddrow.registry import all_methods

NEW_ROWS = {
    "geochem": "new-assays",
    "peers": "new-sales",
    "rules": "new-contracts",
    "events": "new-payments",
    "readings": "new-readings",
}


def new_rows(name):
    stem = next((stem for word, stem in NEW_ROWS.items() if word in name), "new")
    return pl.read_csv(Path(__file__).parent / "models" / f"{stem}.csv", infer_schema=False)


def model_of(table, **options):
    return quietly(oddrow.scan, table, **options).model


def example_models(n_rows):
    table, faults = make_expenses(n_rows=n_rows)
    table = table.with_columns(odd=pl.Series([row in faults for row in range(n_rows)]))
    top = quietly(oddrow.scan, table, ignore="odd").top
    verdicts = top.with_columns(oddrow_verdict=pl.Series(["anomaly", "normal"] * 5))
    recipes = {name: {"method": name} for name in all_methods()} | {
        "auto-clean": {"clean": True},
        "auto-labelled": {"label": "odd"},
        "auto-reviewed": {"verdicts": verdicts},
        "auto-within": {"within": "kind", "missing": ["see receipt"]},
        "aeadaboost-pca": {"method": "aeadaboost", "set": {"reducer": "pca"}},
        "aeadaboost-paper": {"method": "aeadaboost", "set": {"reducer": "kpca", "preset": "paper"}},
    }
    for name, options in recipes.items():
        label = "odd" if all_methods()[name.split("-")[0]].needs_labels else None
        yield name, model_of(table, ignore="odd", **{"label": label} | options)
    yield "auto-sampled", _sampled(table)
    assays = {"geochem": True, "log_ratios": True, "coords": ["lon", "lat"]}
    yield "auto-geochem", model_of(make_sediments()[0][: n_rows + 20], **assays)
    samples, sites = make_sediments()
    ground = {"sites": sites, "radius": 2, "within": "survey", "commodity": "Au"}
    yield "auto-geochem-sites", model_of(samples[::4], **assays | ground)
    yield "auto-rules", model_of(of_every_kind(600, 1))
    yield "auto-peers", model_of(sales(600, 0))
    events, keys = payments(n_rows + 340, 0), {"time": "at", "entity": "account"}
    yield "auto-events", model_of(events, ignore="odd", **keys)
    yield "auto-events-labelled", model_of(events, label="odd", label_delay="2d", **keys)
    yield "knn-events", model_of(events, ignore="odd", method="knn", **keys)
    yield "auto-readings", model_of(readings(400, 0), time="at")


def _sampled(table):
    def lots(frame):  # Polars' hash differs between its versions
        return np.random.default_rng(0).random(frame.height)

    with (
        TemporaryDirectory() as scratch,
        patch.object(dataset, "MOST_CELLS_HELD", 0),
        patch.multiple(sampling, MOST_ROWS=40, lots_of=lots),
    ):
        table.write_csv(path := Path(scratch, "large.csv"))
        return model_of(path, ignore="odd", top=3)
