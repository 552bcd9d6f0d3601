"""Write a synthetic table of expense claims. No row describes a real person or payment.

python examples/make_expenses.py expenses.csv [SEED]
"""

import sys
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

# For each kind of expense: its share of claims, usual unit price and most units.
KINDS = {
    "meals": (0.34, 24.0, 4),
    "taxi": (0.24, 31.0, 2),
    "hotel": (0.18, 135.0, 5),
    "rail": (0.14, 62.0, 2),
    "supplies": (0.10, 9.0, 12),
}
TEAMS = ["Sales", "Engineering", "Support", "Finance", "Marketing"]
PLANTED = (
    "slipped digits",
    "wrong total",
    "unknown currency",
    "filed a year late",
    "text for a number",
)


def ordinary_claim(rng):
    kind = rng.choice(list(KINDS), p=[share for share, _, _ in KINDS.values()])
    _, usual_price, most_units = KINDS[kind]
    units = int(rng.integers(1, most_units + 1))
    price = round(usual_price * rng.lognormal(0, 0.22), 2)
    spent = datetime(2026, 1, 5) + timedelta(days=int(rng.integers(0, 170)))
    filed = spent + timedelta(days=int(rng.gamma(4, 2)) + 1, hours=rng.uniform(8, 18))
    return {
        "team": rng.choice(TEAMS, p=[0.35, 0.25, 0.15, 0.1, 0.15]),
        "kind": kind,
        "spent_on": spent.date(),
        "filed_at": filed.replace(microsecond=0),
        "units": units,
        "unit_price": price if rng.random() > 0.03 else None,
        "total": round(units * price, 2),
        "currency": rng.choice(["EUR", "GBP", "CHF"], p=[0.8, 0.14, 0.06]),
        "receipt": "yes" if rng.random() < 0.88 else "no",
    }


def plant(claim, fault):
    claim["unit_price"] = round(claim["total"] / claim["units"], 2)
    if fault == "slipped digits":
        claim["unit_price"] = round(claim["unit_price"] * 100, 2)
        claim["total"] = round(claim["total"] * 100, 2)
    elif fault == "wrong total":
        claim["total"] = round(claim["total"] * 5, 2)
    elif fault == "unknown currency":
        claim["currency"] = "XTS"
    elif fault == "filed a year late":
        claim["spent_on"] -= timedelta(days=365)
    else:
        claim["total"] = "see receipt"


def make_expenses(seed=0, n_rows=3000):
    """The table, and the fault planted in each of a few rows."""
    rng = np.random.default_rng(seed)
    claims = sorted((ordinary_claim(rng) for _ in range(n_rows)), key=lambda c: c["filed_at"])
    faults = [*PLANTED, *PLANTED[:2]]
    planted = dict(
        zip(rng.choice(n_rows, len(faults), replace=False).tolist(), faults, strict=True)
    )
    for row, fault in planted.items():
        plant(claims[row], fault)
    rows = [
        {"claim": f"EX-{26001 + row}"}
        | {k: None if v is None else str(v) for k, v in claim.items()}
        for row, claim in enumerate(claims)
    ]
    return pl.DataFrame(rows), planted


def with_a_duplicate(table, planted):
    """A recent claim is entered again, under the next number."""
    again = table[-12].with_columns(claim=pl.lit(f"EX-{26001 + table.height}"))
    return table.vstack(again), planted | {table.height: "entered twice"}


if __name__ == "__main__":
    path = Path(sys.argv[1])
    table, planted = with_a_duplicate(*make_expenses(*map(int, sys.argv[2:3])))
    path.parent.mkdir(parents=True, exist_ok=True)
    table.write_csv(path)
    print(f"Wrote {table.height:,} synthetic expense claims to {path}, with these faults planted:")
    for row, fault in sorted(planted.items()):
        print(f"  {table['claim'][row]}  {fault}")
