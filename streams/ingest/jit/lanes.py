"""A bit for each of the `LANES` bytes from some place on, so that one pass can look for several."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from mining.jit.intrinsics import LANES, lowest_bit
from mining.jit.kernels import inlined, intrinsic
from streams.ingest.jit.texts import Bytes

_BYTES = ir.VectorType(ir.IntType(8), LANES)
_WORD = ir.IntType(64)


def _comparing(operator: str) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data, at, byte = arguments
        data = context.make_array(signature.args[0])(context, builder, data).data
        lanes = builder.load(builder.bitcast(builder.gep(data, [at]), _BYTES.as_pointer()), align=1)
        one = builder.insert_element(_BYTES(None), byte, ir.IntType(32)(0))
        spread = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), LANES)(None))
        holds = builder.icmp_unsigned(operator, lanes, spread)
        return builder.zext(builder.bitcast(holds, ir.IntType(LANES)), _WORD)

    return emit


@intrinsic
def equal(types: Any, data: Any, at: Any, byte: Any) -> Any:
    return types.int64(data, types.int64, types.uint8), _comparing("==")


@intrinsic
def below(types: Any, data: Any, at: Any, byte: Any) -> Any:
    return types.int64(data, types.int64, types.uint8), _comparing("<")


@inlined
def find_either(data: Bytes, at: int, stop: int, one: int, other: int) -> int:
    """Where the next of two bytes is, or else `stop`."""
    while at < stop:
        marks = equal(data, at, one) | equal(data, at, other)
        if marks:
            return min(at + int(lowest_bit(marks)), stop)
        at += LANES
    return stop
