"""numba-cuda's `bf16` functions. Each converts its arguments, and rounds once."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from numba.core import types

from numba_spirv.dtypes import REAL, bfloat16
from numba_spirv.language.builtin import Signature, define, signature
from numba_spirv.language.declarations import numeric

#: By the names of arguments' and results' types.
_GROUPS = {
    "bfloat16>bfloat16": (
        "habs hceil hcos hexp hexp10 hexp2 hfloor hlog hlog10 hlog2 hneg hrcp hrint hrsqrt hsin "
        "hsqrt htanh htanh_approx htrunc"
    ),
    "bfloat16 bfloat16>bfloat16": (
        "hadd hadd_rn hadd_sat hdiv hmax hmax_nan hmin hmin_nan hmul hmul_rn hmul_sat hsub hsub_rn "
        "hsub_sat"
    ),
    "bfloat16 bfloat16>boolean": "heq hequ hge hgeu hgt hgtu hle hleu hlt hltu hne hneu",
    "bfloat16 bfloat16 bfloat16>bfloat16": "hfma hfma_relu hfma_sat",
    "bfloat16>int32": "hisinf",
    "bfloat16>boolean": "hisnan",
}
#: Conversions have two names each: one with NumPy's names of types, and one with these.
_C_NAMES = {
    "int8": "char", "uint8": "uchar", "int16": "short", "uint16": "ushort", "int32": "int",
    "uint32": "uint", "int64": "ll", "uint64": "ull", "float32": "float", "float64": "double",
}  # fmt: skip
_ROUNDINGS = ("_rn", "_rz", "_rd", "_ru")


def conversions() -> Iterator[tuple[str, str, str]]:
    """The source, the target and the suffix of each conversion of a value."""
    for whole in ("int16", "uint16", "int32", "uint32", "int64", "uint64"):
        for suffix in _ROUNDINGS:
            yield whole, "bfloat16", suffix
            yield "bfloat16", whole, suffix
    yield from (("bfloat16", byte, "_rz") for byte in ("int8", "uint8"))
    yield from (("float32", "bfloat16", suffix) for suffix in ("", *_ROUNDINGS))
    yield "float64", "bfloat16", ""
    yield "bfloat16", "float32", ""


def _define(names: list[str], declaration: str) -> Callable[..., Any]:
    *parameters, result = (
        bfloat16 if name == "bfloat16" else getattr(types, name)
        for name in declaration.replace(">", " ").split()
    )

    def declared(*operands: types.Type) -> Signature | None:
        real = all(isinstance(x, REAL) for x in operands)
        return signature(result, *parameters) if real and len(operands) == len(parameters) else None

    return define(
        __name__, names[0], f"CUDA's `{names[-1]}`.", declared, numeric(parameters, result)
    )


def _declarations() -> Iterator[tuple[list[str], str]]:
    """The names of each function, and its types."""
    for declaration, names in _GROUPS.items():
        yield from (([name], declaration) for name in names.split())
    casts = [(source, "_to_", "2", target, suffix) for source, target, suffix in conversions()]
    for bits in ("int16", "uint16"):
        casts += [(bits, "_as_", "_as_", "bfloat16", ""), ("bfloat16", "_as_", "_as_", bits, "")]
    for source, word, c_word, target, suffix in casts:
        in_c = f"{_C_NAMES.get(source, source)}{c_word}{_C_NAMES.get(target, target)}{suffix}"
        yield [f"{source}{word}{target}{suffix}", in_c], f"{source}>{target}"


_FUNCTIONS: dict[str, object] = {}
for _names, _declaration in _declarations():
    _FUNCTIONS.update(dict.fromkeys(_names, _define(_names, _declaration)))
globals().update(_FUNCTIONS)
__all__ = ["bfloat16", *sorted(_FUNCTIONS)]
