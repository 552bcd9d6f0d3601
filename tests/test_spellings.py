from collections import Counter

import numpy as np
import polars as pl
import pytest

from oddrow.columns import cells, cldr
from oddrow.columns.spellings import Spellings
from oddrow.io.read import blocks
from oddrow.io.read.separators import sniffed_separator
from oddrow.io.write.numbers import read_exactly


@pytest.mark.parametrize("n_values", [1, 7, 3000, 10**9])
@pytest.mark.parametrize("n_rows", [0, 1, 20_000])
def test_an_encoding_gives_back_the_text_and_its_counts(n_rows, n_values):
    drawn = np.random.default_rng(0).integers(n_values, size=n_rows).tolist()
    text = [{0: None, 1: ""}.get(number, f"cell {number}") for number in drawn]
    found = Spellings(pl.Series(text, dtype=pl.String))
    assert found.distinct.gather(found.codes).to_list() == text
    assert dict(zip(found.distinct, found.counts, strict=True)) == Counter(text)
    assert len(found) == len(set(text))
    lengths = found.each(lambda some: some.fill_null("").str.len_bytes().to_numpy())
    assert lengths.tolist() == [len(cell or "") for cell in text]


def test_keys_are_those_of_a_regular_expression():
    rng, signs = np.random.default_rng(0), [*"000.. 7aNA?-_\n\u00c9\uff17\u093e\u0667", "n/a"]
    text = pl.Series(["".join(rng.choice(signs, rng.integers(6))) for _ in range(5000)])
    keys = text.str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    keys = keys.str.replace(r"^0*(\d+?)(?:\.0*)?$|^(.*\w)\.$", "$1$2").replace(cells.GAP_WORDS, "")
    assert cells.category_keys(text).to_list() == keys.to_list()
    assert list(map(cells.category_key, text)) == keys.to_list()


@pytest.mark.parametrize("name", ["sv_SE", "en_ZA", "id_ID", "pl_PL", "ro_RO", "en_KE", "bg_BG"])
def test_the_currency_words_include_those_of_cldr(name):
    signs = {one.lower().replace(".", "") for one in cldr._locale(name).currency_symbols.values()}
    assert all(map(cldr.is_currency, filter(str.isalpha, signs)))
    assert not cldr.is_currency("room")


def test_only_numbers_that_are_spelt_as_codes_stay_text():
    codes, numbers = ["007", "00", "-01", "+49", "+01.5", "09.5"], ["0", "-0.5", "+1.5", ".5", "-9"]
    for cell in codes + numbers:
        kind = read_exactly(pl.Series(["3", cell, None, "-4"]), False)[0].dtype
        assert (kind == pl.String) == (cell in codes)


@pytest.mark.parametrize("signs", [b"\n", b"\r\n"])
def test_bytes_are_counted_across_pieces(monkeypatch, signs):
    monkeypatch.setattr(blocks, "_PIECE_BYTES", 7)
    data = bytes(np.random.default_rng(0).choice([*b"\r\na"], 100).tolist())
    for end in range(101):
        assert blocks.count_bytes(data, signs, end) == data.count(signs, 0, end)


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_other_separators_inside_cells_do_not_mislead(separator):
    rows = [["name", "note", "amount"], *[["a", '"x; y, z|w"', "12"], ["b", "plain", "7"]] * 5]
    start = "".join(separator.join(row) + "\n" for row in rows)
    assert sniffed_separator(start.encode()) == separator
