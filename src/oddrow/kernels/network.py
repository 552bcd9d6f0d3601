"""The one small dense network, trained by Adam to reproduce its input.

At these sizes the cost of a step is largely that of its calls. So a step allocates nothing, and
whatever lies between two matrix products is one kernel.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from oddrow.kernels.arrays import Floats, Ints, require
from oddrow.kernels.jit import kernel
from oddrow.kernels.products import project

ACTIVATIONS = ("linear", "sigmoid", "relu", "tanh")
LOSSES = ("squared", "absolute")
_SIGMOID, _RELU, _TANH = 1, 2, 3
_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-8
_NEVER_SUBNORMAL = 1e-100  # keeps the moments of an idle weight out of slow arithmetic


@dataclass(frozen=True)
class Network:
    weights: list[Floats]  # of each layer, inputs by outputs
    biases: list[Floats]
    activations: list[str]

    def __post_init__(self) -> None:
        for weights, biases, name in zip(self.weights, self.biases, self.activations, strict=True):
            require(weights.ndim == 2 and biases.shape == weights.shape[1:], "layer")
            require(name in ACTIVATIONS, "activation")

    def apply(self, X: Floats) -> Floats:
        """The last layer's outputs. The result for a row is the same in any batch."""
        for weights, biases, name in zip(self.weights, self.biases, self.activations, strict=True):
            X = project(X, weights)
            _activate(X, biases, ACTIVATIONS.index(name))
        return X

    def encoder(self) -> "Network":
        """The first half of the layers."""
        half = len(self.weights) // 2
        return Network(self.weights[:half], self.biases[:half], self.activations[:half])


class Trainer:
    """An autoencoder in training. Each call of `train` goes on from the last.

    widths: of the input and the encoder's layers; the decoder mirrors them.
    tied: whether the decoder's weights are the encoder's, transposed.
    """

    def __init__(
        self,
        widths: Sequence[int],
        rng: np.random.Generator,
        *,
        hidden: str = "sigmoid",
        output: str = "linear",
        loss: str = "squared",
        tied: bool = False,
        rate: float = 1e-3,
        batch_size: int = 64,
    ) -> None:
        require(len(widths) > 1 and min(widths) > 0 and loss in LOSSES, "network")
        self._widths = [int(width) for width in (*widths, *widths[-2::-1])]
        self._names = [hidden] * (len(self._widths) - 2) + [output]
        self._codes = [ACTIVATIONS.index(name) for name in self._names]
        self._rng, self._rate, self._batch_size = rng, float(rate), int(batch_size)
        self._absolute, self._tied, self._steps_taken = loss == "absolute", tied, 0
        size = sum((n_in + 1) * n_out for n_in, n_out in pairwise(self._widths))
        self.parameters, self._gradient, self._means, self._squares = np.zeros((4, size))
        self._weights, self._biases = self._split(self.parameters)
        self._by_weights, self._by_biases = self._split(self._gradient)
        for weights in self._weights:
            weights[:] = rng.uniform(-1, 1, weights.shape) * np.sqrt(6 / sum(weights.shape))
        if tied:  # A weight is held twice. Both copies get the sum of their gradients.
            for layer in range(len(widths) - 1):
                self._weights[-1 - layer][:] = self._weights[layer].T

    def _split(self, flat: Floats) -> tuple[list[Floats], list[Floats]]:
        """Views of each layer's weights and biases."""
        shapes = [(n_in + 1, n_out) for n_in, n_out in pairwise(self._widths)]
        parts = np.split(flat, np.prod(shapes, axis=1).cumsum()[:-1])
        tables = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
        return [table[:-1] for table in tables], [table[-1] for table in tables]

    def network(self) -> Network:
        """A copy of the network as it is now."""
        return Network(*self._split(self.parameters.copy()), self._names)

    def start_at_mean(self, X: Floats) -> None:
        """Set the output biases so that the first outputs are near the columns' means.

        A short run otherwise spends its steps on getting there, and can rank rows backwards.
        """
        mean = X.mean(axis=0)
        now = Network(self._weights, self._biases, [*self._names[:-1], "linear"]).apply(mean[None])
        if self._names[-1] == "sigmoid":
            mean = -np.log(1 / np.clip(mean, 0.01, 0.99) - 1)
        self._biases[-1] += mean - now[0]

    def train(self, X: Floats, n_steps: int) -> None:
        """Take steps on batches of rows, which are shuffled anew for each pass."""
        X, size = np.ascontiguousarray(X), min(self._batch_size, len(X))
        values, errors = self._scratch(X, size), self._scratch(X, size)
        for batch in islice(self._batches(len(X), size), n_steps):
            X.take(batch, 0, values[0], "clip")
            self._backpropagate(values, errors)
            self._steps_taken += 1
            state = self.parameters, self._means, self._squares
            _adam(self._gradient, self._rate, self._steps_taken, *state)

    def gradient(self, X: Floats) -> Floats:
        """Of the mean error over all cells, by `parameters`."""
        values = self._scratch(X, len(X))
        values[0][:] = X
        self._backpropagate(values, self._scratch(X, len(X)))
        return np.array(self._gradient)

    def _batches(self, n_rows: int, size: int) -> Iterator[Ints]:
        """Without end. A batch may span two passes, so that all are of one size."""
        passes = np.tile(np.arange(n_rows), (max(1, 64 * size // n_rows), 1))
        while True:
            order = self._rng.permuted(passes, axis=1).ravel()
            yield from order[: len(order) // size * size].reshape(-1, size)

    def _scratch(self, X: Floats, n_rows: int) -> list[Floats]:
        require(X.shape[1:] == (self._widths[0],) and n_rows, "network input")
        return [np.empty((n_rows, width)) for width in self._widths]

    def _backpropagate(self, values: list[Floats], errors: list[Floats]) -> None:
        weights, by_weights, codes = self._weights, self._by_weights, self._codes
        for layer, code in enumerate(codes):
            values[layer].dot(weights[layer], values[layer + 1])
            _activate(values[layer + 1], self._biases[layer], code)
        _differentiate_loss(values[-1], values[0], self._absolute, errors[-1])
        for layer in reversed(range(len(codes))):
            _chain(errors[layer + 1], values[layer + 1], codes[layer], self._by_biases[layer])
            values[layer].T.dot(errors[layer + 1], by_weights[layer])
            if layer:
                errors[layer + 1].dot(weights[layer].T, errors[layer])
        if self._tied:
            for layer in range(len(codes) // 2):
                _share(by_weights[layer], by_weights[-1 - layer])


@kernel
def _adam(
    gradient: Floats, rate: float, step: int, parameters: Floats, means: Floats, squares: Floats
) -> None:
    stride = rate * np.sqrt(1 - _SQUARE_DECAY ** float(step)) / (1 - _MEAN_DECAY ** float(step))
    for i in range(len(parameters)):
        slope = gradient[i] + _NEVER_SUBNORMAL
        means[i] = _MEAN_DECAY * means[i] + (1 - _MEAN_DECAY) * slope
        squares[i] = _SQUARE_DECAY * squares[i] + (1 - _SQUARE_DECAY) * slope * slope
        parameters[i] -= stride * means[i] / (np.sqrt(squares[i]) + _EPSILON)


@kernel
def _differentiate_loss(outputs: Floats, X: Floats, absolute: bool, errors: Floats) -> None:
    share = 1 / X.size
    for row in range(len(X)):
        for column in range(X.shape[1]):
            miss = outputs[row, column] - X[row, column]
            errors[row, column] = share * (np.sign(miss) if absolute else 2 * miss)


@kernel
def _share(encoder: Floats, decoder: Floats) -> None:
    for i in range(len(encoder)):
        for j in range(len(decoder)):
            encoder[i, j] = decoder[j, i] = encoder[i, j] + decoder[j, i]


@kernel
def _activate(sums: Floats, biases: Floats, activation: int) -> None:
    for row in range(len(sums)):
        for unit in range(len(biases)):
            value = sums[row, unit] + biases[unit]
            if activation == _SIGMOID:
                value = 1 / (1 + np.exp(-value))
            elif activation == _RELU:
                value = max(value, 0.0)
            elif activation == _TANH:
                value = 2 / (1 + np.exp(-2 * value)) - 1
            sums[row, unit] = value


@kernel
def _chain(errors: Floats, outputs: Floats, activation: int, totals: Floats) -> None:
    """Carry errors back through the activation, and sum them for each unit."""
    for unit in range(len(totals)):
        totals[unit] = 0.0
    for row in range(len(errors)):
        for unit in range(len(totals)):
            error, value = errors[row, unit], outputs[row, unit]
            if activation == _SIGMOID:
                error *= value * (1 - value)
            elif activation == _RELU:
                error *= value > 0
            elif activation == _TANH:
                error *= 1 - value * value
            errors[row, unit] = error
            totals[unit] += error
