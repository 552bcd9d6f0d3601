"""Numbers as hashes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddrow.kernels.arrays import Floats, for_kernel, require
from oddrow.kernels.jit import inlined_kernel, kernel

Words = NDArray[np.uint64]

STEP_BITS = np.uint64(24)  # the end of a hash is the amount, so that neighbours sort together

_BAND = 0.31  # the width of half an octave, as a share of an amount in it, less the rounder amounts


def scrambled(words: Words, salt: np.uint64 | int = 0) -> Words:
    """The finaliser of SplitMix64, of each word plus the salt. Each of its bits depends on all."""
    out = np.empty(len(words), np.uint64)
    _scramble(for_kernel(words, np.uint64), np.uint64(salt), out)
    return out


def amount_hashes(parties: Words, amounts: Floats) -> tuple[Words, Floats]:
    """Each row's hash, and how many amounts as round as its own lie in its band.

    A band is one party's amounts within half an octave, so 500.00 has few rivals and 512.37 many.
    """
    require(parties.shape == amounts.shape, "amounts")
    hashes, rivals = np.empty(len(amounts), np.uint64), np.empty(len(amounts))
    _hash_amounts(for_kernel(parties, np.uint64), for_kernel(amounts), hashes, rivals)
    return hashes, rivals


@inlined_kernel
def finalised(word: Any) -> Any:
    word = (word ^ word >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return word ^ word >> np.uint64(31)


@kernel
def _scramble(words: Words, salt: np.uint64, out: Words) -> None:
    for place in range(len(words)):
        out[place] = finalised(words[place] + salt)


@kernel
def _hash_amounts(parties: Words, amounts: Floats, hashes: Words, rivals: Floats) -> None:
    most = 1 << int(STEP_BITS)
    for row in range(len(amounts)):
        cents = int(np.rint(100 * amounts[row])) if abs(amounts[row]) < 1e13 else 0
        is_tag = abs(cents) % 100 == 99  # 49.99 is as round as 50
        steps, zeros = abs(cents) + is_tag, 0
        while steps and steps % 10 == 0:
            steps, zeros = steps // 10, zeros + 1
        half_octaves = (np.float64(float(max(steps, 1)) ** 2).view(np.int64) >> 52) - 1023
        band = half_octaves * 64 + 4 * zeros + 2 * is_tag + (cents < 0)
        own = finalised(parties[row] + np.uint64(band)) << STEP_BITS
        hashes[row], rivals[row] = own | np.uint64(steps & most - 1), min(_BAND * steps, most)
