"""Python's `cmath`. It works in single precision when that holds every argument."""

from __future__ import annotations

import cmath

from numba.core import types

from numba_spirv.language.builtin import Signature, signature, typer
from numba_spirv.language.intrinsics import real_signature

#: The functions from one complex number to another, under names that NumPy's ufuncs share.
ELEMENTARY = (
    "acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "cosh", "exp", "log", "sin", "sinh",
    "sqrt", "tan", "tanh",
)  # fmt: skip


def complex_type(*operands: types.Type) -> types.Complex | None:
    """None unless all are numbers."""
    sig = real_signature(*(getattr(x, "underlying_float", x) for x in operands))
    return sig and (types.complex64 if sig.return_type == types.float32 else types.complex128)


@typer(cmath.log10, *(getattr(cmath, name) for name in ELEMENTARY))
def _elementary(z: types.Type) -> Signature | None:
    kind = complex_type(z)
    return kind and signature(kind, kind)


@typer(cmath.log)
def _log_with_base(z: types.Type, base: types.Type) -> Signature | None:
    kind = complex_type(z, base)
    return kind and signature(kind, kind, kind)


@typer(cmath.isnan, cmath.isinf, cmath.isfinite)
def _predicate(z: types.Type) -> Signature | None:
    kind = complex_type(z)
    return kind and signature(types.boolean, kind)


@typer(cmath.phase)
def _phase(z: types.Type) -> Signature | None:
    kind = complex_type(z)
    return kind and signature(kind.underlying_float, kind)


@typer(cmath.polar)
def _polar(z: types.Type) -> Signature | None:
    kind = complex_type(z)
    return kind and signature(types.UniTuple(kind.underlying_float, 2), kind)


@typer(cmath.rect)
def _rect(r: types.Type, phi: types.Type) -> Signature | None:
    sig = real_signature(r, phi)
    return sig and signature(complex_type(r, phi), *sig.args)


@typer(cmath.isclose)
def _isclose(
    a: types.Type,
    b: types.Type,
    *,
    rel_tol: types.Type = types.none,
    abs_tol: types.Type = types.none,
) -> Signature | None:
    return closeness_signature(a, b, rel_tol, abs_tol)


def closeness_signature(a: types.Type, b: types.Type, *tolerances: types.Type) -> Signature | None:
    """A tolerance that is left out has the type `none`."""
    kind = complex_type(a, b)
    if kind is None:
        return None
    real = kind.underlying_float
    kind = real if real_signature(a, b) else kind
    return signature(
        types.boolean, kind, kind, *(x if x == types.none else real for x in tolerances)
    )
