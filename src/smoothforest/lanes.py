"""Short vectors of floats that live in registers, for use inside compiled loops.

Arithmetic and comparisons act lane by lane, and a number stands for the same value in every lane. LLVM maps a vector to
whatever registers the processor has, so nothing here is tied to an instruction set or left to the auto-vectoriser.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

intrinsic: Any = extending.intrinsic  # its first parameter is not the caller's, which its stubs do not say

_FUSE = ("contract",)
_INT32 = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


def _widen(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    if isinstance(kind, Lanes):
        return value
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, lanes.dtype), _INT32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT32, lanes.count), None))


def _first_lanes(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Lanes)), None)


def _define(function: Callable[..., Any], emit: Callable[..., Any], gives_mask: bool = False) -> None:
    def result_type(left: Any, right: Any) -> Any:
        lanes = _first_lanes(left, right)
        return Lanes(types.boolean, lanes.count) if gives_mask and lanes is not None else lanes

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _first_lanes(*signature.args)
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_widen(context, builder, value, kind, lanes) for value, kind in pairs))

    type_callable(function)(lambda context: result_type)
    for kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(function, *kinds)(lower)


def smaller(left: Any, right: Any) -> Any:
    """The lane-wise minimum; `right` where `left` is NaN."""


def larger(left: Any, right: Any) -> Any:
    """The lane-wise maximum; `right` where `left` is NaN."""


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(operator.and_, lambda builder, a, b: builder.and_(a, b))
_define(operator.or_, lambda builder, a, b: builder.or_(a, b))
_define(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), gives_mask=True)
_define(operator.ge, lambda builder, a, b: builder.fcmp_ordered(">=", a, b), gives_mask=True)
_define(operator.le, lambda builder, a, b: builder.fcmp_ordered("<=", a, b), gives_mask=True)
_define(operator.ne, lambda builder, a, b: builder.fcmp_unordered("!=", a, b), gives_mask=True)
_define(smaller, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(larger, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


def aligned_arrays(entries: Sequence[int], count: int, dtype: type) -> list[np.ndarray]:
    """Empty arrays with `count` lanes for each of their entries, placed so that lanes do not straddle cache lines."""
    ends = (np.cumsum(entries) * count).tolist()
    memory: np.ndarray = np.empty(ends[-1] + count, dtype)
    memory = memory[-memory.ctypes.data % 64 // memory.itemsize :]
    return [memory[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _address(context: Any, builder: Any, signature: Any, values: Any, lanes: Lanes) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    offset = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [offset]), context.get_value_type(lanes).as_pointer())


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, offset: Any, count: Any) -> Any:
    """`array.flat[offset : offset + count]` of a C-ordered array. The count is a compile-time constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    lanes = Lanes(array.dtype, count.literal_value)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, lanes), align=array.dtype.bitwidth // 8)

    return lanes(array, offset, count), lower


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """`array.flat[offset : offset + count] = lanes`. Lanes of float64 are rounded for an array of float32."""
    stored = Lanes(array.dtype, lanes.count)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = values[2] if lanes == stored else builder.fptrunc(values[2], context.get_value_type(stored))
        builder.store(value, _address(context, builder, signature, values, stored), align=array.dtype.bitwidth // 8)

    return types.void(array, offset, lanes), lower


@intrinsic
def fill(typing: Any, like: Any, value: Any) -> Any:
    """Lanes of the type of `like` that all hold `value`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _widen(context, builder, values[1], value, like)

    return like(like, value), lower


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """As `numpy.where`. At least one of the two values must be lanes."""
    lanes = _first_lanes(chosen, otherwise)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _widen(context, builder, values[1], chosen, lanes)
        return builder.select(values[0], first, _widen(context, builder, values[2], otherwise, lanes))

    return lanes(mask, chosen, otherwise), lower


@intrinsic(prefer_literal=True)
def every(typing: Any, lanes: Any, step: Any, first: Any) -> Any:
    """`lanes[first::step]`. Both numbers are compile-time constants."""
    if not isinstance(step, types.IntegerLiteral) or not isinstance(first, types.IntegerLiteral):
        return None
    picks = list(range(first.literal_value, lanes.count, step.literal_value))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.shuffle_vector(values[0], values[0], ir.VectorType(_INT32, len(picks))(picks))

    return Lanes(lanes.dtype, len(picks))(lanes, step, first), lower


@intrinsic
def any_lane(typing: Any, mask: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = ir.IntType(mask.count)
        return builder.icmp_unsigned("!=", builder.bitcast(values[0], bits), bits(0))

    return types.boolean(mask), lower


def _llvm_function(name: str, reduces: bool = False) -> Any:
    @intrinsic
    def call(typing: Any, lanes: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            declaration = ir.FunctionType(context.get_value_type(signature.return_type), [values[0].type])
            full_name = f"llvm.{name}.v{lanes.count}f{lanes.dtype.bitwidth}"
            function = cgutils.get_or_insert_function(builder.module, declaration, full_name)
            return builder.call(function, values, fastmath=("nnan", "nsz") if reduces else ())

        return (lanes.dtype if reduces else lanes)(lanes), lower

    return call


magnitude = _llvm_function("fabs")
highest = _llvm_function("vector.reduce.fmax", reduces=True)
lowest = _llvm_function("vector.reduce.fmin", reduces=True)


@intrinsic
def times_sign_of(typing: Any, lanes: Any, other: Any) -> Any:
    """`lanes`, negated where `other` has its sign bit set."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = ir.VectorType(ir.IntType(lanes.dtype.bitwidth), lanes.count)
        own, others = (builder.bitcast(value, words) for value in values)
        signs = builder.and_(others, words([1 << lanes.dtype.bitwidth - 1] * lanes.count))
        return builder.bitcast(builder.xor(own, signs), values[0].type)

    return lanes(lanes, other), lower


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    """The set bits of a 64-bit word."""
    return types.int64(word), lambda context, builder, signature, values: builder.ctpop(values[0])
