"""What the processor and the system can do and numba has no name for, in portable LLVM."""

import mmap
from typing import Any

from llvmlite import ir

from mining.jit.kernels import intrinsic

LANES = 32
RUN = 12  # the rest of most visits
_HUGE_PAGE_BYTES = 2 << 20


@intrinsic
def bytes_before(types: Any, text: Any, at: Any, wanted: Any) -> Any:
    """How many of the `LANES` bytes from `text[at]` come before the first that is `wanted`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = ir.VectorType(ir.IntType(8), LANES)
        address = _address(context, builder, text, arguments[:2], lanes)
        one = builder.insert_element(lanes(None), arguments[2], ir.IntType(32)(0))
        spread = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), LANES)(None))
        equal = builder.icmp_unsigned("==", builder.load(address, align=1), spread)
        before = builder.cttz(builder.bitcast(equal, ir.IntType(LANES)), ir.IntType(1)(0))
        return builder.zext(before, ir.IntType(64))

    return types.int64(text, types.int64, types.uint8), emit


@intrinsic
def lowest_bit(types: Any, bits: Any) -> Any:
    """The place of the lowest that is set, or 64."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit


@intrinsic
def copy_run(types: Any, source: Any, start: Any, to: Any, at: Any) -> Any:
    """Copy `RUN` values from `source[start]` on to `to[at]` on, with no loop to mispredict."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        run = ir.VectorType(context.get_data_type(source.dtype), RUN)
        values = builder.load(_address(context, builder, source, arguments[:2], run), align=1)
        builder.store(values, _address(context, builder, to, arguments[2:], run), align=1)

    return types.void(source, types.int64, to, types.int64), emit


def _address(context: Any, builder: Any, array_type: Any, array_and_index: Any, of: Any) -> Any:
    array, index = array_and_index
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), of.as_pointer())


@intrinsic
def fetch_add(types: Any, counter: Any, amount: Any) -> Any:
    """Add to `counter[0]` atomically, and return what it was."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        return builder.atomic_rmw("add", array.data, arguments[1], "monotonic")

    return types.int64(counter, types.int64), emit


@intrinsic
def in_huge_pages(types: Any, fresh: Any) -> Any:
    """The same array. If it is large it gets huge pages, as NumPy's own arrays do on Linux."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(fresh)(context, builder, arguments[0])
        word, int32 = ir.IntType(64), ir.IntType(32)
        size = builder.mul(array.nitems, array.itemsize)
        if hasattr(mmap, "MADV_HUGEPAGE"):
            with builder.if_then(builder.icmp_unsigned(">=", size, word(2 * _HUGE_PAGE_BYTES))):
                shape = ir.FunctionType(int32, [word, word, int32])
                madvise = builder.module.declare_intrinsic("madvise", (), shape)
                start = builder.and_(builder.ptrtoint(array.data, word), word(-mmap.PAGESIZE))
                builder.call(madvise, [start, size, int32(mmap.MADV_HUGEPAGE)])
        context.nrt.incref(builder, fresh, arguments[0])
        return arguments[0]

    return fresh(fresh), emit


@intrinsic
def prefetch(types: Any, values: Any, at: Any) -> Any:
    """Start to bring `values[at]` into the cache. Any `at` is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        int32 = ir.IntType(32)
        address = _address(context, builder, values, arguments, ir.IntType(8))
        shape = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        fetch = builder.module.declare_intrinsic("llvm.prefetch", [address.type], shape)
        for_reading, into_every_level, as_data = int32(0), int32(3), int32(1)
        builder.call(fetch, [address, for_reading, into_every_level, as_data])

    return types.void(values, types.int64), emit
