"""Everything that a fit learns, and the path from a table to its scores."""

from collections.abc import Callable

import numpy as np

from oddrow.columns.plan import Cells
from oddrow.features.matrix import Features, Scorer, block_rows, bounded
from oddrow.features.preprocessor import Preprocessor
from oddrow.keeping import Lazy
from oddrow.kernels.arrays import Floats, Ints
from oddrow.kernels.neighbours.index import NeighbourIndex
from oddrow.kernels.threads import map_blocks
from oddrow.messages import progress

_FEW_ROWS, _LARGE_INDEX = 16, 1 << 14


def score_cells(
    scorer: Scorer, preprocessor: Preprocessor, cells: Cells, among: Ints | None = None
) -> Floats:
    """Each block is scored as soon as it is encoded, while it is still in the cache."""

    def rows(some: slice) -> Features:
        return preprocessor.rows(cells.take(some if among is None else among[some]))

    if not (n_rows := len(cells.numbers if among is None else among)):
        return np.empty(0)
    if n_rows <= _FEW_ROWS:
        return bounded(scorer.score(rows(slice(None))))
    if preprocessor.encoding is None:
        return score_rows(scorer, rows(slice(None)))
    width = sum(preprocessor.encoding.widths)
    return _scores(scorer, lambda some: scorer.score(rows(some)), n_rows, width)


def score_rows(scorer: Scorer, rows: Features) -> Floats:
    return _scores(scorer, lambda some: scorer.score(rows.take(some)), *rows.X.shape)


def map_rows(work: Callable[[Features], Floats], rows: Features) -> Floats:
    return in_blocks(lambda some: work(rows.take(some)), *rows.X.shape)


def _scores(
    scorer: Scorer, score: Callable[[slice], Floats], n_rows: int, n_columns: int
) -> Floats:
    index = getattr(scorer, "index", None)
    if not isinstance(index, NeighbourIndex) or (block := len(index.points)) < _LARGE_INDEX:
        return bounded(in_blocks(score, n_rows, n_columns))
    # A search has threads of its own, and is quickest on rows as close together as its points.
    starts = range(0, n_rows, block)
    return bounded(np.concatenate([score(slice(start, start + block)) for start in starts]))


def in_blocks(work: Callable[[slice], Floats], n_rows: int, n_columns: int) -> Floats:
    """Work in blocks of bounded size, on all threads."""
    block = min(block_rows(n_columns), max(1024, -(-n_rows // 4)))
    if n_rows <= block:
        return work(slice(None))
    whole = Lazy()  # filled in place, as fresh memory is slow

    def score(some: slice) -> Floats:
        if n_rows > 4 * block:
            progress(f"Scoring rows: {some.start / n_rows:.0%}")
        part = work(some)
        out = whole.get(lambda: np.empty((n_rows, *part.shape[1:]), part.dtype))
        out[some] = part
        return out

    return map_blocks(score, n_rows, block)[0]
