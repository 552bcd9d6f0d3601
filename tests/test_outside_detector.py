"""The detector that docs/design.md shows, run as it is printed there."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import gaussian, in_new_process, payments

import oddrow
from oddrow.registry import _OUTSIDE

PAGE = (Path(__file__).parents[1] / "docs" / "design.md").read_text()
EXAMPLE = re.search(r"## Add a detector.*?```python\n(.*?)```", PAGE, re.S)[1]
X = np.vstack([gaussian(500, 3, 0), [[0, 40, 0]]])


@pytest.fixture
def outside():
    exec(EXAMPLE, names := {"__name__": __name__})
    globals().update(names)  # where its annotations are looked up
    yield names["LargestZ"]
    del _OUTSIDE["largestz"]


def test_it_scans_explains_and_reloads(outside, tmp_path):
    table = payments(400, 0)
    table[7, "price"] = 9000
    result = oddrow.scan(table, method="largestz", set={"trim": 0.2}, save=tmp_path / "m")
    assert result.top.row(0, named=True)["oddrow_reason"].startswith("price 9,000")
    assert result.flags[7]
    loaded = oddrow.load(tmp_path / "m")
    assert (type(loaded), loaded.trim) == (outside, 0.2)
    assert np.array_equal(loaded.decision_function(table), result.model.decision_function(table))


def test_a_process_without_the_class_says_what_it_lacks(outside, tmp_path):
    outside().fit(X).save(tmp_path / "m")
    code = """
        import sys, oddrow
        try:
            oddrow.load(sys.argv[1])
        except oddrow.InputError as error:
            print(error)
    """
    assert "needs 'LargestZ'" in in_new_process(code, tmp_path / "m")


def test_negative_scores_get_a_cut():
    class Lowered(oddrow.KNN):
        def _fit(self, rows, labels):
            scorer, scores = super()._fit(rows, labels)
            return scorer, scores - 100

    flags = Lowered().fit(X).labels_
    assert flags[-1]
    assert flags.sum() <= 5


def test_what_could_not_be_opened_is_not_saved(tmp_path):
    class Mine(oddrow.KNN):
        pass

    with pytest.raises(oddrow.InputError, match=r"oddrow\.register"):
        Mine().fit(X).save(tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(oddrow.InputError, match="its own KNN"):
        oddrow.register(type("knn", (oddrow.KNN,), {}))
