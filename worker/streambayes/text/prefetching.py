"""A hint for compiled loops that spend their time waiting for scattered rows of a large table."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils

AHEAD = 12
"""How many turns of a loop a fetch from memory takes."""


@numba.extending.intrinsic
def prefetch(_typing: Any, array: Any, row: Any) -> Any:
    """`prefetch(array, row)` starts to fetch a row into the cache. It reads nothing, so any number is safe."""

    def generate(context: Any, builder: ir.IRBuilder, _signature: Any, arguments: Any) -> None:
        held, whole = context.make_array(array)(context, builder, arguments[0]), ir.IntType(32)
        index = context.cast(builder, arguments[1], row, numba.intp)
        address = cgutils.pointer_add(
            builder, held.data, builder.mul(index, builder.extract_value(held.strides, 0)), cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, whole, whole, whole])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, whole(0), whole(3), whole(1)])  # to read, into every level, as data

    return numba.void(array, row), generate
