"""The tables and hashes under rules and repeats, against plain Python."""

import re

import numpy as np
import polars as pl
import pytest

from oddrow.columns.cells import GAP_WORDS
from oddrow.context.hashing import in_hash_order
from oddrow.context.repeats.hashes import GAP, text_hashes
from oddrow.rules.lookup import Lookup


@pytest.mark.parametrize("n_keys", [1, 3, 5000])
def test_a_lookup_finds_every_key(n_keys):
    rng = np.random.default_rng(n_keys)
    keys = np.unique(np.append(rng.integers(-(10**6), 10**6, n_keys - 1) / 4, 0.0))
    values = np.append(rng.choice(keys, 20_000), -0.0)
    assert (keys[Lookup(keys).places(values)] == values).all()
    strangers = Lookup(keys).places(np.append(values + 0.1, [np.nan, np.inf, -np.inf]))
    assert 0 <= strangers.min() <= strangers.max() < len(keys)


def test_rows_come_in_the_order_of_their_hashes():
    hashes = np.random.default_rng(0).integers(0, 2**64, 300, np.uint64).repeat(3)[::-1]
    for some in (hashes, hashes ^ np.arange(900, dtype=np.uint64) % 2, hashes[:0]):
        np.testing.assert_array_equal(in_hash_order(some), np.argsort(some, kind="stable"))


def test_cells_share_a_hash_only_if_they_are_the_same():
    rng = np.random.default_rng(0)
    letters = list("0012-+ nNaA/?")
    texts = ["".join(rng.choice(letters, rng.integers(5))) for _ in range(5000)]
    texts += ["NuLL", str(2**63 - 1), f"0{2**63 - 1}", str(1 - 2**63), str(2**63)]
    texts = [text for text in texts if text.strip() != "-0"]
    meant = ["" if text.strip().lower() in GAP_WORDS else text.strip() for text in texts]
    hashes = text_hashes(pl.Series(texts)).tolist()
    assert len(set(zip(meant, hashes, strict=True))) == len(set(meant)) == len(set(hashes))
    by_text = dict(zip(meant, hashes, strict=True))
    assert by_text[""] == GAP == text_hashes(pl.Series([None], dtype=pl.String))[0]
    whole = [one for one in by_text if re.fullmatch(r"0|-?[1-9]\d*", one) and int(one) < 2**63]
    typed = text_hashes(pl.Series([*map(int, whole), None]))
    assert typed.tolist() == [*map(by_text.get, whole), GAP]
