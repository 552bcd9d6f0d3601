"""Outputs change no value, and oddrow reads them as it read their input."""

import json
import uuid
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import quietly

import oddrow
from oddrow.columns.options import ReadOptions
from oddrow.io.dataset import Dataset
from oddrow.io.write.guard import guarded, unguarded
from oddrow.io.write.numbers import Spelling, read_exactly

pytestmark = pytest.mark.usefixtures("run")  # for its empty folder

OUTPUTS = ["o.csv", "o.tsv.gz", "o.xlsx", "o.parquet", "o.jsonl", "parts/"]
NAMES = ["=sum", "'=sum", "-x", "a,b", 'say "hi"', "größe", "日付", "a.b", "two\nlines", "A", "a"]
WORDS = [
    *["=1+1", "'=1+1", "''@x", "+1-202-555-0100", "-2+3", "-5.4 C", "@SUM(A1)", "{=1}", "\t=1"],
    *[
        "'",
        "'quoted'",
        '"',
        'a "b", c',
        "one\ntwo",
        "tab\there",
        " padded ",
        "é😀",
        "\x1b[0m",
        "\\",
    ],
    *[
        "_x0041_",
        "<r><t>x</t></r>",
        "a&amp;b",
        "http://example.com",
        "Subtotal",
        "#5",
        "TRUE",
        "$1",
    ],
]
TEXT = {
    "words": lambda rng, i: WORDS[rng.integers(len(WORDS))],
    "currencies": lambda rng, i: f"{'¥' if i == 7 else '$'}{rng.integers(9999) / 100:.2f}",
    "units": lambda rng, i: f"{rng.normal(0, 9):.1f} C",
    "versions": lambda rng, i: f"3.{i % 14}",
    "zeros": lambda rng, i: f"{rng.integers(3000):05}",
    "phones": lambda rng, i: f"+49{rng.integers(10**9)}",
    "huge ids": lambda rng, i: f"-{rng.integers(1, 10**18)}{rng.integers(10**18)}",
    "long fractions": lambda rng, i: f"1.{rng.integers(10**17, 10**18)}123",
    "offsets": lambda rng, i: f"2025-03-{i % 28 + 1:02}T10:{i % 60:02}:00+05:30",
}
NUMBERS = {
    "amounts": lambda rng, i: f"{rng.normal(0, 99):.2f}",
    "floats": lambda rng, i: repr(rng.normal() * 10.0 ** int(rng.integers(-9, 9))),
    "counts": lambda rng, i: str(rng.integers(-5, 50)),
    "long ids": lambda rng, i: str(-(2**60) - int(rng.integers(10**6))),
}
DATES = {"days": lambda rng, i: str(date(2025, 1, 1) + timedelta(int(rng.integers(400))))}


def read_back(path):
    return quietly(Dataset.open, path, ReadOptions(), True).first


def scan(data, out):
    return quietly(oddrow.scan, data, method="ecod", out=out)


def beside_noise(**columns):
    n_rows = len(next(iter(columns.values())))
    return {"x": np.random.default_rng(0).normal(size=n_rows).round(3), **columns}


@pytest.mark.parametrize("seed", range(4))
def test_every_cell_of_an_awkward_table_comes_back_from_every_format(seed):
    rng, makers = np.random.default_rng(seed), TEXT | NUMBERS | DATES
    kinds = ["amounts", "words", *rng.permutation(list(makers))[: len(NAMES) - 2]]
    kinds = dict(zip(rng.permutation(NAMES).tolist(), kinds, strict=True))
    gaps = rng.random((40, len(kinds))) < np.linspace(0, 0.2, len(kinds))
    table = pl.DataFrame(
        {
            name: [None if gaps[i, j] else makers[kind](rng, i) for i in range(40)]
            for j, (name, kind) in enumerate(kinds.items())
        }
    )
    table.write_csv("in.csv")
    result = scan("in.csv", None)
    for out in OUTPUTS:
        result.write(out)
        back = read_back(out)
        assert back.columns == table.columns, out
        for name, kind in kinds.items():
            meant = Decimal if kind in NUMBERS else str
            ours, theirs = (
                [c if c is None else meant(str(c)) for c in t[name]] for t in (back, table)
            )
            assert ours == theirs, (out, kind)


@pytest.mark.parametrize("out", OUTPUTS)
def test_an_output_is_scanned_as_its_input_was(out):
    rng, makers = np.random.default_rng(0), TEXT | NUMBERS | DATES
    table = {kind: [make(rng, i) for i in range(1100)] for kind, make in makers.items()}
    pl.DataFrame(table).write_csv("in.csv")
    first, again = scan("in.csv", out), scan(out, None)
    assert again.summary()["columns"] == first.summary()["columns"]
    assert np.array_equal(again.scores, first.scores)


@pytest.mark.parametrize(
    ("cells", "comma", "numbers"),
    [
        (["1,234.50", " 7", "NA", "-0.5"], False, [1234.5, 7, None, -0.5]),
        (["1.234,5", "1 000", "0,25"], True, [1234.5, 1000, 0.25]),
        (["12.50", "3.10", "4"], False, [12.5, 3.1, 4]),
        (["12.50", "3.1", "4.05"], False, [12.5, 3.1, 4.05]),
        (["0.10000000000000001", "2.500000000000000000e-01"], False, [0.1, 0.25]),
        (["n/a", "-1152921504606854895"], None, [None, -1152921504606854895]),
        (["3.9", "3.10"], False, None),
        (["0.5", "9007199254740993"], False, None),
        (["1,5", "2.5"], True, None),
        (["1,5", "2.5"], False, None),
        (["1.5", "2.5"], None, None),
        (["1", "1e999"], False, None),
        (["1", "1e-999"], False, None),
        (["1", "unknown"], False, None),
        (["5%", "6%"], False, None),
        (["NA", None], False, None),
    ],
)
def test_text_becomes_numbers_only_if_nothing_is_lost(cells, comma, numbers):
    spelling, values = read_exactly(pl.Series(cells), comma)
    assert (None if spelling.dtype == pl.String else values.to_list()) == numbers
    in_batches = Spelling()
    for cell in cells:
        in_batches = in_batches.joined(read_exactly(pl.Series([cell], dtype=pl.String), comma)[0])
    assert in_batches.dtype == spelling.dtype


def test_the_guard_stops_formulas_spares_amounts_and_can_be_undone():
    risky = ["=A1", " +A1", "-1+cmd|' /c calc'!A0", "@x", "-5 SUM(A1)", '="12.5"', "=\n1", "\rx"]
    harmless = ["-5.4 C", "-$1,200.50", "+3%", "-1e-5", "-1 234,56 zł", "--", "-", "it's"]
    assert guarded(pl.Series(risky + harmless)).to_list() == ["'" + r for r in risky] + harmless
    letters = np.random.default_rng(0).choice(list("'=+-@ \t\n1C"), (3000, 4))
    text = pl.Series(["".join(row) for row in letters])
    assert unguarded(guarded(text)).equals(text)


def test_apostrophes_stay_in_a_file_that_oddrow_did_not_write():
    Path("in.csv").write_text("x,note\n1,'=a\n2,b\n3,c\n")
    assert read_back("in.csv")["note"][0] == "'=a"


def test_a_workbook_has_dates_and_numbers_beside_the_cells_that_are_neither():
    days = ["31/01/2025", "30/02/2025", "01/02/1850", *(f"{d}/03/2025" for d in range(10, 27))]
    stamps = [f"2025-01-{d + 1:02} 13:05:09.250" for d in range(20)]
    amounts = ["1.25", "broken", *map(str, np.arange(18) * 1.5)]
    pl.DataFrame(beside_noise(day=days, at=stamps, amount=amounts)).write_csv("in.csv")
    scan("in.csv", "o.xlsx")
    rows = [row[1:4] for row in openpyxl.load_workbook("o.xlsx")["All rows"].values]
    assert rows[1] == (datetime(2025, 1, 31), datetime(2025, 1, 1, 13, 5, 9, 250_000), 1.25)
    assert (rows[2][0], rows[2][2], rows[3][0]) == ("30/02/2025", "broken", "01/02/1850")


@pytest.mark.parametrize("tail", [".123456", " CET", "Z", " +0100"])
def test_a_workbook_keeps_as_text_the_stamps_that_say_more_than_it_holds(tail):
    stamps = [f"2025-01-{day + 1:02} 13:05:09{tail}" for day in range(20)]
    scan(pl.DataFrame(beside_noise(at=stamps)), "o.xlsx")
    assert [row[1] for row in openpyxl.load_workbook("o.xlsx")["All rows"].values][1:] == stamps


def unusual_types():
    key, moment = uuid.UUID(int=2**127 + 255), datetime(2025, 1, 2, 3, 4, 5, 6)
    cells = {
        "bytes": (pa.array([key.bytes]), key.hex),
        "never": (pa.array([2**31 - 1], pa.int32()).cast(pa.date32()), "infinity"),
        "always": (pa.array([1 - 2**63]).cast(pa.timestamp("us")), "-infinity"),
        "far": (pa.array([10**8], pa.int32()).cast(pa.date32()), "275760-09-13"),
        "infinite": (pa.array([np.inf]), "inf"),
        "zoned": (pa.array([moment], pa.timestamp("us", "Asia/Kolkata")), "08:34:05.000006+05"),
        "fine": (pa.array([moment]), "03:04:05.000006"),
        "time": (pa.array([time(1, 2, 3)]), "01:02:03"),
        "u64": (pa.array([2**64 - 1], pa.uint64()), str(2**64 - 1)),
        "decimal": (pa.array([Decimal("1.000000000000000000001")]), "1.000000000000000000001"),
        "nested": (pa.array([[{"b": b"\xff\x01"}]]), "ff01"),
    }
    columns = {
        name: pa.concat_arrays([cell, pa.nulls(9, cell.type)]) for name, (cell, _) in cells.items()
    }
    return pa.table(beside_noise(**columns)), {name: text for name, (_, text) in cells.items()}


@pytest.mark.parametrize("out", ["o.csv", "o.jsonl", "o.xlsx"])
def test_types_that_a_format_lacks_are_written_in_full(out):
    table, texts = unusual_types()
    quietly(oddrow.scan, table, method="ecod", ignore=list(texts), out=out)
    if out == "o.xlsx":
        names, *rows = openpyxl.load_workbook(out)["All rows"].values
        rows = [dict(zip(names, row, strict=True)) for row in rows]
    elif out == "o.csv":
        rows = pl.read_csv(out, infer_schema=False).to_dicts()
    else:
        rows = list(map(json.loads, Path(out).read_text().splitlines()))
    for name, text in texts.items():
        assert text in str(rows[0][name])
        assert rows[1][name] is None


@pytest.mark.parametrize("out", ["o.parquet", "parts/"])
def test_integers_past_64_bits_make_parquet_that_others_can_read(out):
    keys = [2**63 + 7 * row for row in range(20)]
    lines = (json.dumps({"x": key % 11, "key": key, "keys": [key]}) for key in keys)
    Path("in.jsonl").write_text("\n".join(lines))
    scan("in.jsonl", out)
    assert pq.read_table(out)["key"].to_pylist() == keys
    assert pq.read_table(out)["keys"].to_pylist() == [[key] for key in keys]


def test_a_formula_is_guarded_whatever_space_or_sign_starts_it():
    starts = [chr(code) for code in range(0x3100)]
    cells = pl.Series([f"{start}=A1" for start in starts])
    spaces = {start for start in starts if start.isspace()} - set("\x1c\x1d\x1e\x1f")
    changed = {cell[0] for cell in cells.filter(guarded(cells) != cells)}
    assert changed == spaces | set("'=+-@")
