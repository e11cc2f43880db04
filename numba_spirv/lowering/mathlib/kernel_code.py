"""Rules that are easier to state as kernel code than to build operation by operation."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from numba_spirv.frontend.function import DeviceFunction
from numba_spirv.language.builtin import Signature, builtin, signature
from numba_spirv.options import CompileOptions


def routine(function: Callable[..., Any]) -> Any:
    """A device function that rules call with `ctx.apply`."""
    return DeviceFunction(function, CompileOptions())


@builtin
def round_even(x: Any) -> Signature:
    """The nearest whole number, as a float."""
    return signature(x, x)


@routine
def _multiply_out(base: Any, exponent: Any) -> Any:
    same_type = type(base)
    result = same_type(1)
    while exponent != 0:
        if exponent & 1:
            result = same_type(result * base)
        exponent >>= 1
        base = same_type(base * base)
    return result


@routine
def integer_power(base: Any, exponent: Any) -> Any:
    same_type = type(base)
    if exponent >= 0:
        return _multiply_out(base, exponent)
    if base == 0:
        # Numba's answer when it does not raise.
        return same_type(-(2**63))
    return _multiply_out(base, exponent & 1) if base == 1 or base == -1 else same_type(0)


@routine
def float_power(base: Any, exponent: Any) -> Any:
    same_type = type(base)
    if exponent > 0x10000 or exponent < -0x10000:
        return same_type(math.pow(base, same_type(exponent)))
    result = _multiply_out(base, abs(exponent))
    return same_type(same_type(1) / result) if exponent < 0 else result


@routine
def gcd(x: Any, y: Any) -> Any:
    while y != 0:
        x, y = y, x % y
    return abs(x)


@routine
def round_to_digits(x: Any, digits: Any) -> Any:
    if digits < 0:
        unit = 10.0**-digits
        return round_even(x / unit) * unit if math.isfinite(unit) else x * 0.0
    # In two factors, since 10**digits alone may overflow where the product does not.
    small = 10.0 ** min(digits, 22)
    large = 10.0 ** max(digits - 22, 0)
    scaled = x * large * small
    return round_even(scaled) / small / large if math.isfinite(scaled) else x
