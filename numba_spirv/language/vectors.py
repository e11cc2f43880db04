"""Vector types: their constructors, which also serve as dtypes, and their arithmetic."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from typing import Any

from numba.core import types

from numba_spirv.dtypes import REAL, Vector
from numba_spirv.language.builtin import Signature, TypingError, signature, typer

COMPONENTS = "xyzw"


class VectorClass(types.Callable, types.DTypeSpec, types.Opaque):
    """The type of the name `float32x4` and its like."""

    def __init__(self, vector: Vector) -> None:
        self.vector = vector
        self.typing_key = Vector
        super().__init__(f"class({vector})")

    @property
    def dtype(self) -> Vector:
        return self.vector

    def get_call_type(self, context: Any, args: tuple[types.Type, ...], kws: Any) -> Signature:
        numbers = all(isinstance(arg, (Vector, *REAL)) for arg in args)
        count = sum(arg.count if isinstance(arg, Vector) else 1 for arg in args)
        if kws or not numbers or count != self.vector.count:
            raise TypingError(
                f"{self.vector} takes numbers and vectors with {self.vector.count} components "
                f"in all, but got ({', '.join(map(str, args))})"
            )
        return signature(self.vector, *args)

    def get_call_signatures(self) -> tuple[list[Signature], bool]:
        return [], True

    def get_impl_key(self, sig: Signature) -> Any:
        return Vector


@dataclass(frozen=True, repr=False)
class VectorConstructor:
    """Builds a vector in a kernel from numbers and shorter vectors."""

    vector: Vector

    def __post_init__(self) -> None:
        # For `help`, which would otherwise describe this class.
        listed = ", ".join(COMPONENTS[: self.vector.count])
        vars(self)["__doc__"] = (
            f"{self.vector}({listed}) makes a vector of {self.vector.element} in a kernel. It also "
            "takes shorter vectors, and serves as a dtype."
        )

    def __repr__(self) -> str:
        return self.vector.name

    @property
    def numba_type(self) -> VectorClass:
        return VectorClass(self.vector)

    @property
    def aliases(self) -> list[str]:
        """CUDA C's names for the type."""
        return [f"{name}{self.vector.count}" for name in _C_NAMES[self.vector.element.name]]

    def __call__(self, *components: Any) -> Any:
        raise NotImplementedError(f"{self.vector}() can only be used inside a kernel")


_C_NAMES = {
    "int8": ("char",),
    "int16": ("short",),
    "int32": ("int",),
    "int64": ("long", "longlong"),
    "uint8": ("uchar",),
    "uint16": ("ushort",),
    "uint32": ("uint",),
    "uint64": ("ulong", "ulonglong"),
    "float32": ("float",),
    "float64": ("double",),
}

#: By name, with CUDA's aliases: `float32x4` is also `float4`.
CONSTRUCTORS = {
    name: constructor
    for element in _C_NAMES
    for constructor in (VectorConstructor(Vector(getattr(types, element), n)) for n in (1, 2, 3, 4))
    for name in (constructor.vector.name, *constructor.aliases)
}


def _elementwise(*operands: types.Type) -> Signature | None:
    """As in OpenCL C, a vector keeps its type, and a scalar beside it is converted to it."""
    vectors = {operand for operand in operands if isinstance(operand, Vector)}
    if not vectors or not all(isinstance(operand, (Vector, *REAL)) for operand in operands):
        return None
    if len(vectors) > 1:
        names = " and ".join(map(str, operands))
        raise TypingError(f"cannot combine {names}: convert one, as in {operands[0]}(v)")
    (vector,) = vectors
    if isinstance(vector.element, types.Integer):
        if any(isinstance(operand, types.Float) for operand in operands):
            raise TypingError(f"cannot combine {vector} and a float: convert the vector first")
    return signature(vector, *(x if x == vector else vector.element for x in operands))


def _on_elements(element_class: type, *operands: types.Type) -> Signature | None:
    sig = _elementwise(*operands)
    if sig is not None and not isinstance(sig.return_type.element, element_class):
        raise TypingError(
            f"this operation needs a vector of {element_class.__name__}, not {sig.return_type}"
        )
    return sig


def _operators(*names: str) -> list[Any]:
    in_place = (f"i{name.rstrip('_')}" for name in names)
    return [getattr(operator, name) for name in (*names, *in_place)]


ANY_OPERATORS = [*_operators("add", "sub", "mul", "floordiv", "mod", "pow"), min, max]
ANY_OPERATORS += [operator.neg, operator.pos, abs]
FLOAT_OPERATORS = _operators("truediv")
INTEGER_OPERATORS = [*_operators("and_", "or_", "xor", "lshift", "rshift"), operator.invert]

typer(*ANY_OPERATORS)(_elementwise)
typer(*FLOAT_OPERATORS)(lambda *operands: _on_elements(types.Float, *operands))
typer(*INTEGER_OPERATORS)(lambda *operands: _on_elements(types.Integer, *operands))

_MATH = (
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh degrees erf erfc exp exp2 "
    "expm1 fabs floor fmod gamma hypot lgamma log log10 log1p log2 pow radians sin sinh sqrt tan "
    "tanh trunc"
)
MATH_FUNCTIONS = [getattr(math, name) for name in _MATH.split()]
typer(*MATH_FUNCTIONS)(lambda *operands: _on_elements(types.Float, *operands))


@typer(operator.getitem)
def _component(vector: types.Type, index: types.Type) -> Signature | None:
    if not isinstance(vector, Vector) or not isinstance(index, types.Integer):
        return None
    if not -vector.count <= getattr(index, "literal_value", 0) < vector.count:
        raise TypingError(f"index {index.literal_value} is out of range for {vector}")
    return signature(vector.element, vector, index)


@typer(len)
def _length(vector: types.Type) -> Signature | None:
    return signature(types.intp, vector) if isinstance(vector, Vector) else None
