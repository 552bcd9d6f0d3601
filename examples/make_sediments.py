"""Write a synthetic stream-sediment survey and its known gold sites. None of it is real.

python examples/make_sediments.py samples.csv sites.csv [SEED]
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

# For each assay: its background, and how many times that a deposit gives.
ASSAYS = {
    "Au_ppm": (0.004, 150),
    "As_ppm": (6, 50),
    "Sb_ppm": (0.5, 25),
    "Cu_ppm": (25, 3),
    "Pb_ppm": (15, 2),
    "Zn_ppm": (50, 1),
    "Fe_pct": (3, 1),
    "Mn_ppm": (500, 1),
    "Zr_ppm": (150, 1),
}
N_SAMPLES, N_DEPOSITS, N_KNOWN = 1200, 9, 6


def make_sediments(seed: int = 0) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The samples and the deposits. The east was surveyed with a weak leach and fewer elements."""
    rng = np.random.default_rng(seed)
    km = rng.uniform(0, 80, (N_SAMPLES, 2))
    lattice = np.mgrid[:3, :3].reshape(2, -1).T * 27 + 13
    deposits = rng.permutation(lattice + rng.uniform(-4, 4, (N_DEPOSITS, 2)))
    halo = np.exp(-((np.linalg.norm(km[:, None] - deposits, axis=2).min(axis=1) / 2) ** 2))
    in_east, dilution = km[:, 0] > 52, rng.normal(0, 0.25, N_SAMPLES)
    columns = {}
    for name, (background, contrast) in ASSAYS.items():
        noise = np.exp(dilution + rng.normal(0, 0.35, N_SAMPLES))
        values = background * contrast**halo * noise * np.where(in_east, 0.2, 1)
        cells = np.array([f"{float(f'{value:.3g}'):g}" for value in values], object)
        if name == "Au_ppm":
            cells[~in_east & (values < 0.005)] = "<0.005"
            cells[in_east & (values < 0.0005)] = "-0.0005"
        if name in ("Fe_pct", "Mn_ppm", "Zr_ppm"):
            cells[in_east] = "-9999"
        columns[name] = cells.tolist()
    about = {
        "sample": [f"SS-{row + 1:04}" for row in range(N_SAMPLES)],
        "survey": np.where(in_east, "east", "west"),
    }
    samples = pl.DataFrame(about | _in_degrees(km) | columns)
    return samples, pl.DataFrame(_in_degrees(deposits))


def _in_degrees(km: np.ndarray) -> dict[str, np.ndarray]:
    return {"lon": (121 + km[:, 0] / 96).round(5), "lat": (km[:, 1] / 111 - 31).round(5)}


if __name__ == "__main__":
    samples, deposits = make_sediments(*map(int, sys.argv[3:4]))
    for table, name in zip((samples, deposits[:N_KNOWN]), sys.argv[1:3], strict=True):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        table.write_csv(name)
    print(f"Wrote {samples.height:,} synthetic samples and {N_KNOWN} sites. Still to be found:")
    for lon, lat in deposits[N_KNOWN:].iter_rows():
        print(f"  {lon}, {lat}")
