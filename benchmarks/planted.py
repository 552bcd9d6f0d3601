"""Synthetic tables with one known kind of anomaly each. Every maker returns (X, is_anomaly)."""

import numpy as np


def _stack(normal, odd, rng):
    X = np.vstack([normal, odd])
    order = rng.permutation(len(X))
    return X[order], order >= len(normal)


def _directions(rng, n_rows, n_columns):
    directions = rng.standard_normal((n_rows, n_columns))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def far_rows(rng, n_rows=2000, n_columns=8, n_odd=20):
    odd = _directions(rng, n_odd, n_columns) * (np.sqrt(n_columns) + rng.uniform(4, 8, (n_odd, 1)))
    return _stack(rng.standard_normal((n_rows, n_columns)), odd, rng)


def far_clump(rng, n_rows=2000, n_columns=8, n_odd=60):
    centre = _directions(rng, 1, n_columns) * (np.sqrt(n_columns) + 5)
    odd = centre + 0.05 * rng.standard_normal((n_odd, n_columns))
    return _stack(rng.standard_normal((n_rows, n_columns)), odd, rng)


def beside_dense_cluster(rng, n_rows=2000, n_columns=8, n_odd=20):
    """The odd rows are nearer to the dense cluster than the loose one's rows are to each other."""
    dense = 0.1 * rng.standard_normal((n_rows // 2, n_columns))
    loose = 8 + 1.5 * rng.standard_normal((n_rows // 2, n_columns))
    odd = _directions(rng, n_odd, n_columns) * 0.1 * (np.sqrt(n_columns) + 6)
    return _stack(np.vstack([dense, loose]), odd, rng)


def broken_relation(rng, n_rows=2000, n_columns=8, n_odd=20):
    """The second column follows the first. In the odd rows both are ordinary, but unrelated."""
    X = rng.standard_normal((n_rows + n_odd, n_columns))
    X[:, 1] = X[:, 0] + 0.1 * X[:, 1]
    X[n_rows:, 0] = rng.choice([-1, 1], n_odd) * rng.uniform(0.4, 1.2, n_odd)
    X[n_rows:, 1] = -X[n_rows:, 0]
    return _stack(X[:n_rows], X[n_rows:], rng)


KINDS = (far_rows, far_clump, beside_dense_cluster, broken_relation)


def all_kinds(rng, wanted, n_rows=2000, n_odd=20):
    """One table with several of the KINDS, by number. Returns X and each row's kind, or -1."""

    def ordinary(count, dense):
        X = rng.standard_normal((count, 6))
        X[:, 1] = X[:, 0] + 0.1 * X[:, 1]
        return 0.1 * X if dense else 8 + 1.5 * X

    broken = ordinary(n_odd, dense=False)
    broken[:, :2] = 8 + np.outer(rng.choice([-1, 1], n_odd) * rng.uniform(0.8, 1.8, n_odd), [1, -1])
    odd = (
        8 + 16 * _directions(rng, n_odd, 6),
        8 + 16 * _directions(rng, 1, 6) + 0.05 * rng.standard_normal((n_odd, 6)),
        _directions(rng, n_odd, 6),
        broken,
    )
    X = np.vstack(
        [ordinary(n_rows // 2, True), ordinary(n_rows // 2, False), *(odd[k] for k in wanted)]
    )
    return X, np.repeat([-1, *wanted], [n_rows, *[n_odd] * len(wanted)])
