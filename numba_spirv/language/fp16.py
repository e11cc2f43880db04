"""numba.cuda's `fp16` functions. Each converts its arguments to float16, and rounds once."""

from __future__ import annotations

from numba.core import types

from numba_spirv.dtypes import REAL
from numba_spirv.language.builtin import Signature, Typer, define, signature
from numba_spirv.language.declarations import numeric

_UNARY = "habs hceil hcos hexp hexp10 hexp2 hfloor hlog hlog10 hlog2 hneg hrcp hrint hrsqrt hsin"
_GROUPS = (
    (f"{_UNARY} hsqrt htrunc", 1, types.float16),
    ("hadd hdiv hmax hmin hmul hsub", 2, types.float16),
    ("heq hge hgt hle hlt hne", 2, types.boolean),
    ("hfma", 3, types.float16),
)


def _typer(count: int, result: types.Type) -> Typer:
    def on_halves(*operands: types.Type) -> Signature | None:
        real = all(isinstance(x, REAL) for x in operands)
        if len(operands) != count or not real:
            return None
        return signature(result, *[types.float16] * count)

    return on_halves


_FUNCTIONS = {
    name: define(
        __name__,
        name,
        f"CUDA's `{name}`, on float16.",
        _typer(count, result),
        numeric([types.float16] * count, result),
    )
    for names, count, result in _GROUPS
    for name in names.split()
}
globals().update(_FUNCTIONS)
__all__ = sorted(_FUNCTIONS)
