"""Two processor instructions that numba has no name for, in portable LLVM."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 32


@intrinsic  # type: ignore[untyped-decorator]
def bytes_before(_typing: Any, text: Any, at: Any, wanted: Any) -> Any:
    """How many of the `LANES` bytes from `text[at]` come before the first that is `wanted`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        lanes = ir.VectorType(ir.IntType(8), LANES)
        address = builder.bitcast(builder.gep(array.data, [arguments[1]]), lanes.as_pointer())
        one = builder.insert_element(lanes(None), arguments[2], ir.IntType(32)(0))
        spread = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), LANES)(None))
        equal = builder.icmp_unsigned("==", builder.load(address, align=1), spread)
        before = builder.cttz(builder.bitcast(equal, ir.IntType(LANES)), ir.IntType(1)(0))
        return builder.zext(before, ir.IntType(64))

    return types.int64(text, types.int64, types.uint8), emit


@intrinsic  # type: ignore[untyped-decorator]
def fetch_add(_typing: Any, counter: Any, amount: Any) -> Any:
    """Add to `counter[0]` atomically, and return what it was."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        return builder.atomic_rmw("add", array.data, arguments[1], "monotonic")

    return types.int64(counter, types.int64), emit
