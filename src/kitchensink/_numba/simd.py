"""Explicit SIMD vectors for numba kernels whose loops LLVM does not vectorise.

A vector supports + - * /, < > >= == and & with vectors and scalars. LLVM maps it to the CPU's
registers. Indices are flat offsets into a contiguous array, without bounds checks. Integers are
compared as signed.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

from kitchensink._numba import compat
from kitchensink._numba.compat import BaseContext, Signature
from kitchensink._numba.decorators import inline_kernel

type _Values = Sequence[ir.Value]
# What an intrinsic returns: its signature, and the function that emits its LLVM instructions.
type _Definition = tuple[Signature, Callable[..., ir.Value | None]]
# Untyped, since callers omit the typing context that is the first argument of each definition.
intrinsic: Any = extending.intrinsic
count_trailing_zeros: Any = compat.count_trailing_zeros


class Vector(types.Type):
    """The numba type of `width` lanes of `dtype`."""

    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(name=f"Vector({dtype}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _shuffle_lanes(builder: ir.IRBuilder, vector: ir.Value, lanes: list[int]) -> ir.Value:
    order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, order)


def _broadcast_scalar(
    context: BaseContext, builder: ir.IRBuilder, value: ir.Value, source: types.Type, vector: Vector
) -> ir.Value:
    if isinstance(source, Vector):
        return value
    scalar = context.cast(builder, value, source, vector.dtype)
    undefined = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first_lane = builder.insert_element(undefined, scalar, ir.IntType(32)(0))
    return _shuffle_lanes(builder, first_lane, [0] * vector.width)


def _compute_address(
    context: BaseContext,
    builder: ir.IRBuilder,
    array_type: types.Array,
    args: _Values,
    vector: Vector,
) -> ir.Value:
    data = context.make_array(array_type)(context, builder, args[0]).data
    pointer = context.get_value_type(vector).as_pointer()
    return builder.bitcast(builder.gep(data, [args[1]]), pointer)


@intrinsic(prefer_literal=True)
def load(
    _: object, array: types.Array, index: types.Integer, width: types.IntegerLiteral
) -> _Definition:
    """`array.flat[index : index + width]`; the width must be a constant."""
    vector = Vector(array.dtype, width.literal_value)

    def generate_code(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, args: _Values
    ) -> ir.Value:
        return builder.load(_compute_address(context, builder, array, args, vector), align=1)

    return vector(array, types.intp, width), generate_code


@intrinsic
def store(_: object, array: types.Array, index: types.Integer, vector: Vector) -> _Definition:
    """`array.flat[index : index + width] = vector`."""

    def generate_code(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, args: _Values
    ) -> None:
        builder.store(args[2], _compute_address(context, builder, array, args, vector), align=1)

    return types.void(array, types.intp, vector), generate_code


@intrinsic(prefer_literal=True)
def zeros(_: object, array: types.Array, width: types.IntegerLiteral) -> _Definition:
    """Create a vector of `width` zeros of the array's dtype."""
    vector = Vector(array.dtype, width.literal_value)
    return vector(array, width), lambda context, *_: context.get_value_type(vector)(None)


@intrinsic(prefer_literal=True)
def repeat_vector(_: object, vector: Vector, count: types.IntegerLiteral) -> _Definition:
    """`(vector,) * count`, for a constant count."""
    result = types.UniTuple(vector, count.literal_value)

    def generate_code(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, args: _Values
    ) -> ir.Value:
        return context.make_tuple(builder, result, [args[0]] * len(result))

    return result(vector, count), generate_code


@intrinsic
def add_outer_product(
    _: object, rows: types.UniTuple, array: types.Array, index: types.Integer, vector: Vector
) -> _Definition:
    """`tuple(row + array.flat[index + i] * vector for i, row in enumerate(rows))`."""

    def generate_code(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, args: _Values
    ) -> ir.Value:
        data = context.make_array(array)(context, builder, args[1]).data
        first_factor, sums = builder.gep(data, [args[2]]), []
        for i in range(len(rows)):
            scalar = builder.load(builder.gep(first_factor, [args[2].type(i)]))
            factor = _broadcast_scalar(context, builder, scalar, array.dtype, vector)
            operands = [factor, args[3], builder.extract_value(args[0], i)]
            sums.append(_call_llvm_intrinsic(builder, "fmuladd", vector, factor.type, operands))
        return context.make_tuple(builder, rows, sums)

    return rows(rows, array, types.intp, vector), generate_code


@intrinsic(prefer_literal=True)
def take_words(_: object, vector: Vector, indices: types.StringLiteral) -> _Definition:
    """`vector.view(np.int32)[indices]`. They are a string, as numba has no constant lists."""
    lanes = [int(index) for index in indices.literal_value.split()]

    def generate_code(
        _context: BaseContext, builder: ir.IRBuilder, _: Signature, args: _Values
    ) -> ir.Value:
        words = ir.VectorType(ir.IntType(32), vector.width * vector.dtype.bitwidth // 32)
        return _shuffle_lanes(builder, builder.bitcast(args[0], words), lanes)

    return Vector(types.int32, len(lanes))(vector, indices), generate_code


@intrinsic
def where(_: object, mask: Vector, if_true: types.Type, vector: Vector) -> _Definition:
    """Select lanes as `np.where(mask, if_true, vector)` does; `if_true` may be a scalar."""

    def generate_code(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, args: _Values
    ) -> ir.Value:
        values = _broadcast_scalar(context, builder, args[1], if_true, vector)
        return builder.select(args[0], values, args[2])

    return vector(mask, if_true, vector), generate_code


def _call_llvm_intrinsic(
    builder: ir.IRBuilder, name: str, vector: Vector, return_type: ir.Type, args: _Values
) -> ir.Value:
    signature = ir.FunctionType(return_type, [arg.type for arg in args])
    full_name = f"llvm.{name}.v{vector.width}f{vector.dtype.bitwidth}"
    function = compat.get_or_insert_function(builder.module, signature, full_name)
    return builder.call(function, args, fastmath=("reassoc", "nsz"))


@intrinsic
def sqrt(_: object, vector: Vector) -> _Definition:
    def generate_code(
        _context: BaseContext, builder: ir.IRBuilder, _: Signature, args: _Values
    ) -> ir.Value:
        return _call_llvm_intrinsic(builder, "sqrt", vector, args[0].type, args)

    return vector(vector), generate_code


@intrinsic
def sum_lanes(_: object, vector: Vector) -> _Definition:
    """Sum the lanes, in any order."""

    def generate_code(
        _context: BaseContext, builder: ir.IRBuilder, _: Signature, args: _Values
    ) -> ir.Value:
        element = args[0].type.element
        return _call_llvm_intrinsic(
            builder, "vector.reduce.fadd", vector, element, [element(0.0), args[0]]
        )

    return vector.dtype(vector), generate_code


@intrinsic
def max_lanes(_: object, vector: Vector) -> _Definition:
    """Find the maximum of the lanes, which must not be NaN."""

    def generate_code(
        _context: BaseContext, builder: ir.IRBuilder, _: Signature, args: _Values
    ) -> ir.Value:
        element = args[0].type.element
        return _call_llvm_intrinsic(builder, "vector.reduce.fmax", vector, element, args)

    return vector.dtype(vector), generate_code


@intrinsic
def to_float(_: object, vector: Vector) -> _Definition:
    """Convert signed integer lanes to float32."""
    result = Vector(types.float32, vector.width)

    def generate_code(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, args: _Values
    ) -> ir.Value:
        return builder.sitofp(args[0], context.get_value_type(result))

    return result(vector), generate_code


@intrinsic
def pack_bits(_: object, mask: Vector) -> _Definition:
    """Pack a mask of up to 64 lanes into an integer, with the first lane in the lowest bit."""

    def generate_code(
        _context: BaseContext, builder: ir.IRBuilder, _: Signature, args: _Values
    ) -> ir.Value:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.width)), ir.IntType(64))

    return types.uint64(mask), generate_code


@inline_kernel
def append_set_bits(bits: np.uint64, offset: int, out: np.ndarray, count: int) -> int:
    """Write `offset` plus the index of each set bit to `out[count:]`, and return the new count."""
    while bits:
        out[np.uint64(count)] = offset + count_trailing_zeros(bits)
        bits &= bits - np.uint64(1)
        count += 1
    return count


@intrinsic
def popcount(_: object, integer: types.Integer) -> _Definition:
    """Count the set bits."""
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def prefetch(_: object, array: types.Array, index: types.Integer) -> _Definition:
    """Prefetch `array.flat[index]` into the CPU cache."""

    def generate_code(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, args: _Values
    ) -> None:
        address = _compute_address(context, builder, array, args, Vector(array.dtype, 1))
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # read, maximum locality, data cache
        operands = [builder.bitcast(address, compat.VOID_POINTER), *flags]
        signature = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        function = compat.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, operands)

    return types.void(array, types.intp), generate_code


def _define_operator(
    operation: Callable[..., object],
    float_instruction: str,
    integer_instruction: str,
    *predicate: str,
) -> None:
    """Overload `operation` for vectors. A `predicate` makes it a comparison that returns a mask."""

    @intrinsic
    def apply_instruction(_: object, left: Any, right: Any) -> _Definition:
        vector = left if isinstance(left, Vector) else right
        instruction = (
            float_instruction if isinstance(vector.dtype, types.Float) else integer_instruction
        )

        def generate_code(
            context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Values
        ) -> ir.Value:
            operands = zip(args, signature.args, strict=True)
            values = [_broadcast_scalar(context, builder, *operand, vector) for operand in operands]
            return getattr(builder, instruction)(*predicate, *values)

        result = Vector(types.boolean, vector.width) if predicate else vector
        return result(left, right), generate_code

    def apply_operator(left: Any, right: Any) -> Any:
        return apply_instruction(left, right)

    @overload(operation, jit_options={"fastmath": {"contract"}, "forceinline": True})
    def select_overload(left: Any, right: Any) -> Any:
        return apply_operator if isinstance(left, Vector) or isinstance(right, Vector) else None


_define_operator(operator.add, "fadd", "add")
_define_operator(operator.iadd, "fadd", "add")
_define_operator(operator.sub, "fsub", "sub")
_define_operator(operator.mul, "fmul", "mul")
_define_operator(operator.truediv, "fdiv", "sdiv")
_define_operator(operator.and_, "and_", "and_")
_define_operator(operator.lt, "fcmp_ordered", "icmp_signed", "<")
_define_operator(operator.gt, "fcmp_ordered", "icmp_signed", ">")
_define_operator(operator.ge, "fcmp_ordered", "icmp_signed", ">=")
_define_operator(operator.eq, "fcmp_ordered", "icmp_signed", "==")
