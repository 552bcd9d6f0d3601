"""What the papers' experiments have in common."""

import numpy as np


def load_npz(path):
    with np.load(path) as data:
        return data["X"].astype(np.float64), data["y"].astype(int).ravel()


def print_table(title, columns, rows):
    """`rows` maps each row's name to its cells: numbers, or text as it should appear."""
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name, cells in rows.items():
        texts = (cell if isinstance(cell, str) else f"{cell:.3f}" for cell in cells)
        print(f"| {name} | {' | '.join(texts)} |", flush=True)
