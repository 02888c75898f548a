"""Explicit vectors for kernels.

The auto-vectoriser keeps partial distances in memory. These values stay in registers, and LLVM
splits them to suit the processor. Offsets count elements of a C-ordered array and are not checked.
Two vectors of one type take ``+``, ``-`` and ``*``, lane by lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_INT = ir.IntType(32)


class Lanes(types.Type):  # type: ignore[misc]
    """The numba type of `count` floats."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype} x {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _instruction(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic from ``emit(context, builder, signature, *values)`` and a rule for its type."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def define(*arguments: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                return emit(context, builder, signature, *values)

            return result(*arguments)(*arguments), generate

        # numba reads the number of arguments from the signature.
        by_count: list[Any] = [
            lambda _, a: define(a),
            lambda _, a, b: define(a, b),
            lambda _, a, b, c: define(a, b, c),
            lambda _, a, b, c, d: define(a, b, c, d),
        ]
        return intrinsic(prefer_literal=True)(by_count[result.__code__.co_argcount - 1])

    return decorate


def _address(context: Any, builder: Any, signature: Any, array: Any, offset: Any, pointee: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), pointee.as_pointer())


@_instruction(lambda array, offset, count: Lanes(array.dtype, count.literal_value))
def load(context: Any, builder: Any, signature: Any, array: Any, offset: Any, count: Any) -> Any:
    """Read `count` elements, which must be a constant."""
    vector = context.get_value_type(signature.return_type)
    return builder.load(_address(context, builder, signature, array, offset, vector), align=4)


@_instruction(lambda array, offset, lanes: types.none)
def store(context: Any, builder: Any, signature: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write lanes into an array of the same element type."""
    builder.store(lanes, _address(context, builder, signature, array, offset, lanes.type), align=4)
    return context.get_dummy_value()


@_instruction(lambda array, offset: types.none)
def prefetch(context: Any, builder: Any, signature: Any, array: Any, offset: Any) -> Any:
    """Start to bring an element into the cache. An offset past the end is harmless."""
    address = _address(context, builder, signature, array, offset, ir.IntType(8))
    kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, _INT(0), _INT(3), _INT(1)])
    return context.get_dummy_value()


@_instruction(lambda array, value, count: Lanes(array.dtype, count.literal_value))
def repeat(context: Any, builder: Any, signature: Any, array: Any, value: Any, count: Any) -> Any:
    """Return `count` copies of a number, in the element type of `array`."""
    lanes = signature.return_type
    scalar = context.cast(builder, value, signature.args[1], lanes.dtype)
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, _INT(0))
    return _cycle(builder, single, lanes.count)


@_instruction(lambda lanes, count: Lanes(lanes.dtype, count.literal_value))
def cycle(context: Any, builder: Any, signature: Any, lanes: Any, count: Any) -> Any:
    """Return the lanes over and over, `count` in all."""
    return _cycle(builder, lanes, signature.return_type.count)


def _cycle(builder: Any, lanes: Any, count: int) -> Any:
    order = ir.VectorType(_INT, count)([lane % lanes.type.count for lane in range(count)])
    return builder.shuffle_vector(lanes, lanes, order)


@_instruction(lambda array, lanes: Lanes(array.dtype, lanes.count))
def convert(context: Any, builder: Any, signature: Any, array: Any, lanes: Any) -> Any:
    """Return the lanes in the element type of `array`."""
    growth = signature.return_type.dtype.bitwidth - signature.args[1].dtype.bitwidth
    kind = context.get_value_type(signature.return_type)
    return lanes if not growth else builder.fpext(lanes, kind) if growth > 0 else builder.fptrunc(lanes, kind)


@_instruction(lambda like: like)
def lane_numbers(context: Any, builder: Any, signature: Any, like: Any) -> Any:
    """Return 0, 1, 2, ..."""
    return like.type([float(lane) for lane in range(like.type.count)])


@_instruction(lambda a, b, yes, no: yes)
def where_less(context: Any, builder: Any, signature: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    """Return `yes` in the lanes where ``a < b``, and `no` in the others."""
    return builder.select(builder.fcmp_ordered("<", a, b), yes, no)


@_instruction(lambda a, yes, no: yes)
def where_defined(context: Any, builder: Any, signature: Any, a: Any, yes: Any, no: Any) -> Any:
    """Return `yes` in the lanes where `a` is not NaN, and `no` in the others."""
    return builder.select(builder.fcmp_ordered("ord", a, a), yes, no)


@_instruction(lambda lanes: lanes.dtype)
def lowest(context: Any, builder: Any, signature: Any, lanes: Any) -> Any:
    """Return the least lane. No lane may be NaN."""
    return _reduce(builder, signature, "fmin", [lanes], "nnan")


@_instruction(lambda lanes: lanes.dtype)
def add_up(context: Any, builder: Any, signature: Any, lanes: Any) -> Any:
    """Return the sum of the lanes."""
    return _reduce(builder, signature, "fadd", [lanes.type.element(-0.0), lanes], "reassoc")


def _reduce(builder: Any, signature: Any, operation: str, values: list[Any], flag: str) -> Any:
    lanes = values[-1].type
    name = f"llvm.vector.reduce.{operation}.v{lanes.count}f{signature.return_type.bitwidth}"
    kind = ir.FunctionType(lanes.element, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values, fastmath=[flag])


def _define_operator(operation: Any, instruction: str) -> None:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*values, flags=["contract"])  # A product may fuse with its sum.

    type_callable(operation)(lambda context: lambda a, b: a if isinstance(a, Lanes) and a == b else None)
    lower_builtin(operation, Lanes, Lanes)(emit)


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")


@_instruction(lambda a, b: a)
def smaller(context: Any, builder: Any, signature: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_instruction(lambda a, b: a)
def larger(context: Any, builder: Any, signature: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_instruction(lambda lanes, array, offset: lanes)
def squared_gap(context: Any, builder: Any, signature: Any, lanes: Any, array: Any, offset: Any) -> Any:
    """Return ``(lanes - array.flat[offset]) ** 2``. Expanding the square would cancel digits."""
    data = context.make_array(signature.args[1])(context, builder, array).data
    single = builder.bitcast(builder.gep(data, [offset]), ir.VectorType(lanes.type.element, 1).as_pointer())
    gap = builder.fsub(lanes, _cycle(builder, builder.load(single, align=4), lanes.type.count))
    return builder.fmul(gap, gap, flags=["contract"])
