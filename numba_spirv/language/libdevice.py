"""The functions of CUDA's libdevice, with the names and signatures that numba.cuda gives them.

What C returns through a pointer comes back in a tuple. Unsigned integers are passed and returned
as the signed ones with the same bits.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from numba.core import types

from numba_spirv.dtypes import REAL
from numba_spirv.language.builtin import Signature, TypingError, define, signature
from numba_spirv.language.declarations import numeric

_TYPES = {
    "s": types.int16,
    "i": types.int32,
    "l": types.int64,
    "f": types.float32,
    "d": types.float64,
}
# By the codes of arguments and results. `name` has float64 for each x, and `namef` float32.
_IN_BOTH_PRECISIONS = {
    "x>x": (
        "acos acosh asin asinh atan atanh cbrt ceil cos cosh cospi erf erfc erfcinv erfcx erfinv "
        "exp exp10 exp2 expm1 fabs floor j0 j1 lgamma log log10 log1p log2 logb nearbyint normcdf "
        "normcdfinv rcbrt rint round rsqrt sin sinh sinpi sqrt tan tanh tgamma trunc y0 y1"
    ),
    "xx>x": "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder",
    "xxx>x": "fma",
    "xi>x": "ldexp powi scalbn",
    "ix>x": "jn yn",
    "x>i": "ilogb",
    "x>l": "llrint llround",
    "x>xi": "frexp",
    "x>xx": "modf sincos sincospi",
    "xx>xi": "remquo",
}
# Each of these exists with the suffixes _rn, _rz, _rd and _ru.
_IN_FOUR_ROUNDINGS = {
    "ff>f": "fadd fsub fmul fdiv",
    "dd>d": "dadd dmul ddiv",
    "f>f": "frcp fsqrt",
    "d>d": "drcp dsqrt",
    "fff>f": "fmaf",
    "ddd>d": "fma",
    "d>f": "double2float",
    "d>i": "double2int double2uint",
    "d>l": "double2ll double2ull",
    "f>i": "float2int float2uint",
    "f>l": "float2ll float2ull",
    "i>f": "int2float uint2float",
    "l>f": "ll2float ull2float",
    "l>d": "ll2double ull2double",
}
_SINGLE = {
    "i>i": "abs brev clz ffs popc",
    "l>l": "brevll llabs",
    "l>i": "clzll ffsll popcll",
    "ii>i": "hadd max min mul24 mulhi rhadd uhadd umax umin umul24 umulhi urhadd",
    "ll>l": "llmax llmin mul64hi ullmax ullmin umul64hi",
    "iii>i": "byte_perm sad usad",
    "f>f": (
        "fast_cosf fast_exp10f fast_expf fast_log10f fast_log2f fast_logf fast_sinf fast_tanf "
        "frsqrt_rn saturatef"
    ),
    "ff>f": "fast_fdividef fast_powf",
    "f>ff": "fast_sincosf",
    "f>i": "finitef float_as_int isinff isnanf signbitf",
    "d>i": "double2hiint double2loint isfinited isinfd isnand signbitd",
    "d>l": "double_as_longlong",
    "l>d": "longlong_as_double",
    "i>f": "int_as_float",
    "i>d": "int2double_rn uint2double_rn",
    "ii>d": "hiloint2double",
    "f>s": "float2half_rn",
    "s>f": "half2float",
}
# OpenCL cannot round these so, and no short sequence of its operations does for every input.
_SUBSTITUTES = {
    "frsqrt_rn": "rsqrtf",
    **{f"{name}_r{mode}": f"{name}_rn" for name in ("fma", "fmaf") for mode in "zdu"},
}


def _declarations() -> Iterator[tuple[str, str]]:
    for codes, names in _IN_BOTH_PRECISIONS.items():
        for name in names.split():
            yield name, codes.replace("x", "d")
            yield f"{name}f", codes.replace("x", "f")
    for codes, names in _IN_FOUR_ROUNDINGS.items():
        yield from ((f"{name}_r{mode}", codes) for name in names.split() for mode in "nzdu")
    for codes, names in _SINGLE.items():
        yield from ((name, codes) for name in names.split())


def _define(name: str, codes: str) -> Callable[..., Any]:
    parameters, results = ([_TYPES[code] for code in part] for part in codes.split(">"))
    result = types.Tuple(results) if results[1:] else results[0]

    def declared(*operands: types.Type) -> Signature | None:
        if name in _SUBSTITUTES:
            raise TypingError(
                f"libdevice.{name} is not available, because OpenCL cannot round it exactly. "
                f"The nearest function is libdevice.{_SUBSTITUTES[name]}"
            )
        real = all(isinstance(x, REAL) for x in operands)
        if len(operands) != len(parameters) or not real:
            return None
        return signature(result, *parameters)

    doc = f"libdevice's `__nv_{name}`: ({', '.join(map(str, parameters))}) -> {result}."
    return define(__name__, name, doc, declared, numeric(parameters, result))


_FUNCTIONS = {name: _define(name, codes) for name, codes in _declarations()}
# This hides Python's abs, min, max, pow and round from the functions above.
globals().update(_FUNCTIONS)
__all__ = sorted(_FUNCTIONS)
