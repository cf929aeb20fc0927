"""Random numbers as a function of a key and a counter.

A draw does not depend on those before it, so threads and batches cannot change it, and a loop
over draws vectorises.
"""

import math
import zlib

import numpy as np

from twoslice.compute import Floats, Ints, inner_kernel, kernel

# SplitMix64 (Steele, Lea and Flood, 2014), with Stafford's multipliers.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIERS = (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB))

# Peter Acklam's rational approximation of the normal quantile, with a relative error of 1.2e-9.
_TAIL = 0.02425
_CENTRE_ABOVE = (
    -39.69683028665376,
    220.9460984245205,
    -275.9285104469687,
    138.3577518672690,
    -30.66479806614716,
    2.506628277459239,
)
_CENTRE_BELOW = (
    -54.47609879822406,
    161.5858368580409,
    -155.6989798598866,
    66.80131188771972,
    -13.28068155288572,
    1.0,
)
_TAIL_ABOVE = (
    -0.007784894002430293,
    -0.3223964580411365,
    -2.400758277161838,
    -2.549732539343734,
    4.374664141464968,
    2.938163982698783,
)
_TAIL_BELOW = (
    0.0,
    0.007784695709041462,
    0.3224671290700398,
    2.445134137142996,
    3.754408661907416,
    1.0,
)


def generator(seed: int, purpose: str) -> np.random.Generator:
    """One seed gives unrelated draws for unrelated purposes.

    Without that, a sampler given the simulator's seed would draw the true hidden values.
    """
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


def new_key(rng: np.random.Generator) -> np.uint64:
    return rng.integers(2**64, dtype=np.uint64)


@kernel
def fill_uniform(key: np.uint64, stream: int, numbers: Ints, out: Floats) -> None:
    """The draws with these numbers in one of the key's streams, strictly between 0 and 1."""
    key = split_mix(key, stream)
    for index in range(len(out)):
        out[index] = uniform(key, numbers[index])


@inner_kernel
def uniform(key: np.uint64, number: int) -> float:
    """One draw of a stream, whose key is `split_mix(key, stream)`."""
    return float((np.int64(split_mix(key, number) >> np.uint64(12)) + 0.5) * 2.0**-52)


@kernel
def fill_normal_quantiles(levels: Floats, out: Floats, tails: Ints) -> None:
    """`tails` is scratch space of the same length."""
    for index in range(len(out)):
        offset = levels[index] - 0.5
        square = offset * offset
        out[index] = offset * _quintic(_CENTRE_ABOVE, square) / _quintic(_CENTRE_BELOW, square)
    # Listing the rare tails first keeps both branches and logarithms out of the long loops.
    count = np.uint32(0)
    for index in range(len(out)):
        tails[count] = index
        count += np.uint32(abs(levels[index] - 0.5) > 0.5 - _TAIL)
    for index in tails[:count]:
        depth = math.sqrt(-2 * math.log(min(levels[index], 1 - levels[index])))
        size = _quintic(_TAIL_ABOVE, depth) / _quintic(_TAIL_BELOW, depth)
        out[index] = math.copysign(size, levels[index] - 0.5)


@inner_kernel
def split_mix(key: np.uint64, counter: int) -> np.uint64:
    bits = key + np.uint64(counter + 1) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _MULTIPLIERS[0]
    bits = (bits ^ (bits >> np.uint64(27))) * _MULTIPLIERS[1]
    return bits ^ (bits >> np.uint64(31))


@kernel
def _quintic(coefficients: tuple[float, ...], x: float) -> float:
    a, b, c, d, e, f = coefficients
    return ((((a * x + b) * x + c) * x + d) * x + e) * x + f
