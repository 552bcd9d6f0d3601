"""Finding the date, the amounts and the party in a table that is like a ledger."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from oddrow.context.repeats.amounts import RepeatedAmount
from oddrow.context.repeats.coincidence import MOST_WITNESSES, WINDOW
from oddrow.context.repeats.entries import Entries
from oddrow.kernels.arrays import Floats

_MOST_AMOUNTS, _MOST_SEARCHED = 6, 2  # more than six are a machine's readings
_FEWEST_PARTIES, _MOST_PARTIES = 3, 0.8  # the second is a share of the rows
_MOST_HABITS = 1000


def learn(entries: Entries, time: str | None) -> Iterator[RepeatedAmount]:
    if not entries.dates:
        return
    amounts = [name for name in entries.numbers if _is_an_amount(entries.values(name))]
    if not 0 < len(amounts) <= _MOST_AMOUNTS:
        return
    named = entries.of_kind("category", "id", "text")
    variety = {n: len(entries.group_sizes(n)) for n in [*amounts, *named, *entries.dates]}
    ranked = sorted(sorted(variety), key=variety.__getitem__, reverse=True)
    time = time or next(name for name in ranked if name in entries.dates)
    most = _MOST_PARTIES * len(entries)
    parties = [n for n in ranked if n in named and _FEWEST_PARTIES <= variety[n] <= most]
    parties = [name for name in parties if 10 * variety[name] >= variety[parties[0]]]
    for amount in _unrelated(entries, [n for n in ranked if n in amounts]) if parties else []:
        party = max(parties, key=lambda name: round(_explained(entries, amount, name), 1))
        habits = _habits(entries, amount, party, time)
        if 2 * habits["rows"].sum() < len(entries) and not _is_a_level(
            entries, amount, party, time
        ):
            habits = habits.filter(pl.col("pace") <= WINDOW).head(_MOST_HABITS)
            witnesses = [name for name in ranked if name not in (*amounts, party, time)]
            yield RepeatedAmount(
                columns=[amount, party],
                support=len(entries),
                breaches=None,
                time=time,
                witnesses=witnesses[:MOST_WITNESSES],
                habit_parties=habits["party"].cast(pl.String).to_list(),
                habit_amounts=habits["amount"].to_list(),
            )


def _sizes(entries: Entries, amount: str) -> Floats:
    return np.log1p(np.abs(np.nan_to_num(entries.values(amount), posinf=0, neginf=0)))


def _unrelated(entries: Entries, amounts: list[str]) -> list[str]:
    """A net amount repeats when the gross one does, so one of them is enough."""
    kept: list[str] = []
    for name in amounts:
        alike = (np.corrcoef(_sizes(entries, name), _sizes(entries, k))[0, 1] > 0.95 for k in kept)
        if len(kept) < _MOST_SEARCHED and not any(alike):
            kept.append(name)
    return kept


def _explained(entries: Entries, amount: str, party: str) -> float:
    """Adjusted R squared: the vendor says more about an amount than the clerk does."""
    sizes = _sizes(entries, amount)
    groups = np.unique(entries.hashes(party), return_inverse=True)[1]
    means = np.bincount(groups, sizes) / np.bincount(groups)
    within = np.square(sizes - means[groups]).sum() / (len(sizes) - len(means))
    return float(max(0, 1 - within / sizes.var(ddof=1)))


def _is_a_level(entries: Entries, amount: str, party: str, time: str) -> bool:
    """Whether it moves by small steps, as a balance or a running total does, and so may rest."""
    parties, sizes = entries.hashes(party), _sizes(entries, amount)
    rows = pl.DataFrame({"party": parties, "at": entries.seconds(time), "size": sizes})
    rows = rows.with_columns(tie=entries.hashes(amount), draw=entries.row_hashes([amount, time]))
    by_time, at_random = rows.sort("party", "at", "tie"), rows.sort("party", "draw")
    same_party = np.diff(by_time["party"]) == 0
    steps, leaps = (np.abs(np.diff(one["size"]))[same_party] for one in (by_time, at_random))
    return bool(np.median(steps) < np.median(leaps) / 3)


def _is_an_amount(values: Floats) -> bool:
    """Whole cents, of which there are so many kinds that a tie says something."""
    cents = 100 * values[np.abs(values) < 1e13]
    cents = cents[cents != 0]  # as in the debit column of a credit
    is_whole = np.abs(cents - np.rint(cents)) <= 1e-7 * np.abs(cents)  # even in 32 bits
    if len(cents) < len(values) / 4 or is_whole.mean() < 0.95:
        return False
    some = cents[:: len(cents) // 1000 + 1]
    return len(np.unique(some)) > 0.5 * len(some)


def _habits(entries: Entries, amount: str, party: str, time: str) -> pl.DataFrame:
    hashes = entries.row_hashes([party, amount])
    ordered = np.sort(hashes)
    thrice = ordered[2:][ordered[2:] == ordered[:-2]]
    some = np.flatnonzero(np.isin(hashes, thrice) & entries.is_filled(party))
    columns = {"party": entries.text(party, some), "amount": entries.values(amount)[some]}
    rows = pl.DataFrame(
        columns | {"at": entries.seconds(time)[some]}, nan_to_null=True
    ).drop_nulls()
    pace = (pl.col("at").max() - pl.col("at").min()) / (pl.len() - 1)
    groups = rows.group_by("party", "amount").agg(rows=pl.len(), pace=pace)
    habits = groups.filter(pl.col("rows") > 2, pl.col("amount").is_finite(), pl.col("amount") != 0)
    return habits.sort("rows", "party", "amount", descending=True)
