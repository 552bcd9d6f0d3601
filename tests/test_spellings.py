from collections import Counter

import numpy as np
import polars as pl
import pytest

from oddrow.columns.spellings import Spellings


@pytest.mark.parametrize("n_values", [1, 7, 3000, 10**9])
@pytest.mark.parametrize("n_rows", [0, 1, 20_000])
def test_an_encoding_gives_back_the_text_and_its_counts(n_rows, n_values):
    drawn = np.random.default_rng(0).integers(n_values, size=n_rows).tolist()
    cells = [{0: None, 1: ""}.get(number, f"cell {number}") for number in drawn]
    found = Spellings(pl.Series(cells, dtype=pl.String))
    assert found.distinct.gather(found.codes).to_list() == cells
    assert dict(zip(found.distinct, found.counts, strict=True)) == Counter(cells)
    assert len(found) == len(set(cells))
    lengths = found.each(lambda some: some.fill_null("").str.len_bytes().to_numpy())
    assert lengths.tolist() == [len(cell or "") for cell in cells]
