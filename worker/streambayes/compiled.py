"""How the hot loops are compiled, and the arrays that they pass around.

The hottest loops index with unsigned numbers, which need no check for wrapping around.
"""

import inspect
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from numbers import Number
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Indices = NDArray[np.int32]
Flags = NDArray[np.bool_]
Hashes = NDArray[np.uint64]
CodePoints = NDArray[np.uint32]


def compiled[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile on first use, and cache on disk if any folder can be written. Other threads run during the loop."""
    function.__qualname__ += f"_{_ingredients(function):08x}"  # which names its files in the cache
    loop = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):
        loop.enable_caching()
    return cast(Function, loop)


def _ingredients(function: Callable[..., Any]) -> int:
    """A checksum of the numbers and loops in a function's reach. Numba builds them in, but watches one file."""
    values = function.__globals__.values()
    numbers = [value for value in values if isinstance(value, Number)]
    loops = [value.py_func for value in values if numba.extending.is_jitted(value)]
    sources = [(loop.__qualname__, _checksum(inspect.getfile(loop))) for loop in [compiled, *loops]]
    return zlib.crc32(repr([numbers, sources]).encode())


@cache
def _checksum(file: str) -> int:
    return zlib.crc32(Path(file).read_bytes())


def in_place[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a loop that makes no array. That spares it counting references to the arrays that it is given."""
    return compiled(function, _nrt=False)


def offsets(lengths: NDArray[Any]) -> Ints:
    """Where each of some runs starts when they are laid end to end, and where the last one ends."""
    result = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=result[1:])
    return result


def grown[Array: NDArray[Any]](array: Array, size: int) -> Array:
    """The array itself if it has `size` rows, else a copy padded with zeros that has room to spare."""
    if size <= len(array):
        return array
    larger = np.zeros((size + size // 2, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return cast(Array, larger)


@compiled
def run_sums(starts: Ints, values: Floats) -> Floats:
    """The sum of each run of values. Unlike `np.add.reduceat`, it gives 0 for an empty run."""
    sums = np.empty(len(starts) - 1)
    for run in range(len(sums)):
        total = 0.0
        for at in range(np.uint64(starts[run]), np.uint64(starts[run + 1])):
            total += values[at]
        sums[run] = total
    return sums
