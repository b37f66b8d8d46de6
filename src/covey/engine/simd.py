"""Vectors as values inside kernels.

``load(array, index, lanes)`` reads consecutive elements along the last axis. The result takes Python's
arithmetic and comparison operators, and a scalar on either side is broadcast. `lanes` must be a
compile-time constant: `F32` or `F64` fills one register of this machine, and a multiple spans several,
which is how a kernel keeps a tile in registers. Only generic LLVM vectors are emitted, so the same
source serves NEON, AVX2 and AVX-512.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

_FEATURES = (
    get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES
).split(",")
REGISTER_BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16
F32 = REGISTER_BYTES // 4
F64 = REGISTER_BYTES // 8

Emit = Callable[..., ir.Value]
_primitive: Callable[..., Any] = intrinsic(prefer_literal=True)


class Vector(types.Type):
    """The Numba type of `lanes` numbers, or of a mask when `dtype` is boolean."""

    def __init__(self, dtype: types.Type, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _broadcast(context: Any, builder: Any, value: ir.Value, kind: types.Type, vector: Vector) -> ir.Value:
    if isinstance(kind, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, vector.dtype), ir.IntType(32)(0))
    return builder.shuffle_vector(
        first, empty, ir.Constant(ir.VectorType(ir.IntType(32), vector.lanes), None)
    )


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Vector) -> ir.Value:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    if isinstance(index_type, types.BaseTuple):
        parts = zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True)
    else:
        parts = zip([args[1]], [index_type], strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    if context.enable_boundscheck:
        for lane in (0, vector.lanes - 1):
            end = [*index[:-1], builder.add(index[-1], index[-1].type(lane))]
            cgutils.get_item_pointer(context, builder, array_type, array, end, boundscheck=True)
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


def _call(builder: Any, name: str, result: ir.Type, *args: ir.Value) -> ir.Value:
    """Call an LLVM intrinsic that is overloaded on the type of its last argument."""
    vector = args[-1].type
    element = {"float": "f32", "double": "f64"}.get(str(vector.element), str(vector.element))
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{vector.count}{element}"), args
    )


def _common(kinds: Any) -> Vector | None:
    vectors = {kind for kind in kinds if isinstance(kind, Vector)}
    return vectors.pop() if len(vectors) == 1 else None


def _lanewise(emit: Emit) -> Emit:
    """Code generation for `emit(builder, dtype, *vectors)`, after broadcasting scalar arguments."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        vector = _common(signature.args)
        assert vector is not None
        pairs = zip(args, signature.args, strict=True)
        return emit(builder, vector.dtype, *(_broadcast(context, builder, *pair, vector) for pair in pairs))

    return generate


def _compare(builder: Any, dtype: types.Type, symbol: str, a: ir.Value, b: ir.Value) -> ir.Value:
    if isinstance(dtype, types.Float):
        return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, a, b)
    return (builder.icmp_signed if getattr(dtype, "signed", False) else builder.icmp_unsigned)(symbol, a, b)


# Memory and conversion


@_primitive
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`lanes` elements of a C-ordered array from `index` (an integer, or a tuple) onwards."""
    if not isinstance(lanes, types.IntegerLiteral) or array.layout != "C":
        return None
    vector = Vector(array.dtype, lanes.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> ir.Value:
        address = _address(context, builder, signature, args, vector)
        return builder.load(address, align=1, typ=context.get_value_type(vector))

    return vector(array, index, lanes), generate


@_primitive
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write all lanes to a C-ordered array from `index` onwards."""
    if vector.dtype != array.dtype or array.layout != "C" or not array.mutable:
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, vector), align=1)

    return types.void(array, index, vector), generate


@_primitive
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start bringing the cache line at `index` in from memory, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, Vector(array.dtype, 1))
        operands = [builder.bitcast(address, cgutils.voidptr_t), *map(ir.IntType(32), (0, 2, 1))]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), operands)

    return types.void(array, index), generate


@_primitive
def splat(_: Any, value: Any, lanes: Any) -> Any:
    """`value` in every lane. The vector has the scalar's type."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(types.unliteral(value), lanes.literal_value)
    return vector(value, lanes), lambda context, builder, _, args: _broadcast(
        context, builder, args[0], value, vector
    )


@_primitive
def join(_: Any, a: Any, b: Any) -> Any:
    """One vector with the lanes of `a` and then those of `b`. Whole registers are joined at no cost."""
    order = ir.VectorType(ir.IntType(32), 2 * a.lanes)(list(range(2 * a.lanes)))
    return Vector(a.dtype, 2 * a.lanes)(a, a), lambda _, builder, __, args: builder.shuffle_vector(
        *args, order
    )


@_primitive
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Each lane as another number type, such as ``np.float64``. Floats become integers by truncation."""
    source, result = vector.dtype, Vector(dtype.dtype, vector.lanes)
    wider = result.dtype.bitwidth > getattr(source, "bitwidth", 1)
    signed = getattr(source, "signed", False)
    if isinstance(source, types.Float):
        name = "fptosi" if isinstance(result.dtype, types.Integer) else "fpext" if wider else "fptrunc"
    elif isinstance(result.dtype, types.Float):
        name = "sitofp" if signed else "uitofp"
    else:
        name = "trunc" if not wider else "sext" if signed else "zext"
    return result(vector, dtype), _cast(name, result)


@_primitive
def reinterpret(_: Any, vector: Any, dtype: Any) -> Any:
    """The same bits, read as another type of the same width."""
    result = Vector(dtype.dtype, vector.lanes)
    return result(vector, dtype), _cast("bitcast", result)


def _cast(name: str, result: Vector) -> Emit:
    return lambda context, builder, _, args: getattr(builder, name)(args[0], context.get_value_type(result))


# Lane by lane


@_primitive
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c``, fused where the machine can."""
    vector = _common((a, b, c))
    return vector and (
        vector(a, b, c),
        _lanewise(lambda builder, _, *v: _call(builder, "fmuladd", v[0].type, *v)),
    )


@_primitive
def sqrt(_: Any, a: Any) -> Any:
    """The square root of each lane."""
    return a(a), _lanewise(lambda builder, _, v: _call(builder, "sqrt", v.type, v))


@_primitive
def power(_: Any, a: Any, b: Any) -> Any:
    """``a ** b`` in each lane, by the C library: exact, and no faster than a loop."""
    return a(a, b), _lanewise(lambda builder, _, *v: _call(builder, "pow", v[0].type, *v))


def _extreme(symbol: str, a: Any, b: Any) -> Any:
    def emit(builder: Any, dtype: types.Type, a: ir.Value, b: ir.Value) -> ir.Value:
        return builder.select(_compare(builder, dtype, symbol, a, b), a, b)

    vector = _common((a, b))
    return vector and (vector(a, b), _lanewise(emit))


@_primitive
def minimum(_: Any, a: Any, b: Any) -> Any:
    """``a if a < b else b`` in each lane, so a NaN in `a` is passed over."""
    return _extreme("<", a, b)


@_primitive
def maximum(_: Any, a: Any, b: Any) -> Any:
    """``a if a > b else b`` in each lane, so a NaN in `a` is passed over."""
    return _extreme(">", a, b)


@_primitive
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """`a` in the lanes where `mask` holds, and `b` elsewhere."""
    vector = _common((a, b)) or Vector(types.unliteral(a), mask.lanes)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> ir.Value:
        sides = (_broadcast(context, builder, *side, vector) for side in ((args[1], a), (args[2], b)))
        return builder.select(args[0], *sides)

    return vector(mask, a, b), generate


# Across lanes


def _fold(vector: Vector, combine: Emit) -> Any:
    """Combine the two halves until one lane is left: a fixed order, so the same bits every time."""

    def emit(builder: Any, dtype: types.Type, value: ir.Value) -> ir.Value:
        while (half := value.type.count // 2) >= 1:
            picks = (ir.VectorType(ir.IntType(32), half)(list(range(at, at + half))) for at in (0, half))
            value = combine(builder, dtype, *(builder.shuffle_vector(value, value, pick) for pick in picks))
        return builder.extract_element(value, ir.IntType(32)(0))

    return (vector.dtype(vector), _lanewise(emit)) if vector.lanes.bit_count() == 1 else None


@_primitive
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""
    return _fold(vector, _arithmetic("fadd", "add"))


@_primitive
def lowest(_: Any, vector: Any) -> Any:
    """The smallest lane."""
    return _fold(
        vector, lambda builder, dtype, a, b: builder.select(_compare(builder, dtype, "<", a, b), a, b)
    )


@_primitive
def highest(_: Any, vector: Any) -> Any:
    """The largest lane."""
    return _fold(
        vector, lambda builder, dtype, a, b: builder.select(_compare(builder, dtype, ">", a, b), a, b)
    )


@_primitive
def bits(_: Any, mask: Any) -> Any:
    """A mask of at most 64 lanes as an integer, lane 0 in the lowest bit. It is 0 when no lane holds."""

    def emit(builder: Any, _: types.Type, value: ir.Value) -> ir.Value:
        return builder.zext(builder.bitcast(value, ir.IntType(mask.lanes)), ir.IntType(64))

    return (types.int64(mask), _lanewise(emit)) if mask.lanes <= 64 else None


@_primitive
def first_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit. Visit a mask's lanes with it and ``word &= word - 1``."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], ir.IntType(1)(0))


@_primitive
def count_bits(_: Any, word: Any) -> Any:
    """The number of set bits."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


# Operators


def _arithmetic(on_floats: str, on_integers: str) -> Emit:
    return lambda builder, dtype, *v: getattr(
        builder, on_floats if isinstance(dtype, types.Float) else on_integers
    )(*v)


def _comparison(symbol: str) -> Emit:
    return lambda builder, dtype, a, b: _compare(builder, dtype, symbol, a, b)


def _define(function: Any, emit: Emit, arity: int = 2, gives_mask: bool = False) -> None:
    class Typing(AbstractTemplate):
        def generic(self, args: Any, _: Any) -> Any:
            if (vector := _common(args)) is None:
                return None
            return (Vector(types.boolean, vector.lanes) if gives_mask else vector)(*args)

    infer_global(function)(Typing)
    forms = [(Vector,)] if arity == 1 else [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]
    for form in forms:
        lower_builtin(function, *form)(_lanewise(emit))


for _name, _instructions in {
    "add": ("fadd", "add"),
    "sub": ("fsub", "sub"),
    "mul": ("fmul", "mul"),
    "truediv": ("fdiv", "sdiv"),
    "and": ("and_", "and_"),
    "or": ("or_", "or_"),
    "lshift": ("shl", "shl"),
    "rshift": ("ashr", "ashr"),
}.items():
    _define(getattr(operator, f"__{_name}__"), _arithmetic(*_instructions))
    _define(getattr(operator, f"i{_name}"), _arithmetic(*_instructions))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define(getattr(operator, _name), _comparison(_symbol), gives_mask=True)
_define(operator.neg, _arithmetic("fneg", "neg"), arity=1)
_define(operator.invert, _arithmetic("not_", "not_"), arity=1)
_define(abs, lambda builder, _, v: _call(builder, "fabs", v.type, v), arity=1)
