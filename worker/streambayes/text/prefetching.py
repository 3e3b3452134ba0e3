"""A hint for compiled loops that spend their time waiting for scattered rows of a large table."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]  # Numba's own code generator

AHEAD = 12
"""How many turns of a loop a fetch from memory takes."""


def _prefetch(_typing: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, _signature: Any, arguments: Any) -> None:
        held, byte, whole = (
            context.make_array(array)(context, builder, arguments[0]),
            ir.IntType(8),
            ir.IntType(32),
        )
        index = context.cast(builder, arguments[1], row, numba.intp)
        offset = builder.mul(index, builder.extract_value(held.strides, 0))
        address = builder.gep(builder.bitcast(held.data, byte.as_pointer()), [offset])
        kind = ir.FunctionType(ir.VoidType(), [address.type, whole, whole, whole])
        hint = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(hint, [address, whole(0), whole(3), whole(1)])  # to read, into every level, as data

    return numba.void(array, row), generate


prefetch = cast(Callable[[np.ndarray, Any], None], numba.extending.intrinsic(_prefetch))
"""`prefetch(array, row)` starts to fetch a row into the cache. It reads nothing, so any number is safe."""
