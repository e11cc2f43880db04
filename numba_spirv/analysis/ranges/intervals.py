"""The values that an integer operation can give, from those of its operands.

An interval is (lowest, highest), with integers read as signed and an i1 as 0 or 1. The functions
here work on unbounded integers: the caller checks that the result fits its type.
"""

from __future__ import annotations

from collections.abc import Callable

Interval = tuple[int, int]

#: Beyond any sum or product of 64-bit numbers that the analysis forms.
FAR = 2**400
EVERYTHING = (-FAR, FAR)


def of_width(width: int) -> Interval:
    return (0, 1) if width == 1 else (-(1 << (width - 1)), (1 << (width - 1)) - 1)


def within(inner: Interval, outer: Interval) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def join(x: Interval, y: Interval) -> Interval:
    return min(x[0], y[0]), max(x[1], y[1])


def meet(x: Interval, y: Interval) -> Interval:
    """What lies in both. If nothing does the code cannot run, and `x` is as true as any answer."""
    low, high = max(x[0], y[0]), min(x[1], y[1])
    return (low, high) if low <= high else x


def scaled(x: Interval, factor: int, offset: int = 0) -> Interval:
    low, high = x[0] * factor + offset, x[1] * factor + offset
    return (low, high) if factor >= 0 else (high, low)


def product(x: Interval, y: Interval) -> Interval:
    corners = x[0] * y[0], x[0] * y[1], x[1] * y[0], x[1] * y[1]
    return min(corners), max(corners)


def _quotient(x: Interval, y: Interval) -> Interval:
    if y[0] < 1:
        largest = max(-x[0], x[1])
        return -largest, largest
    corners = [abs(a) // b * (-1 if a < 0 else 1) for a in x for b in y]
    return min(corners), max(corners)


def _remainder(x: Interval, y: Interval) -> Interval:
    largest = max(-y[0], y[1], 1) - 1
    return max(min(x[0], 0), -largest), min(max(x[1], 0), largest)


def _shifted_right(x: Interval, y: Interval) -> Interval:
    if not within(y, (0, 63)):
        return EVERYTHING
    return min(x[0] >> y[0], x[0] >> y[1]), max(x[1] >> y[0], x[1] >> y[1])


def _all_bits(x: Interval, y: Interval) -> Interval:
    """Every number that has no more bits than these."""
    top = 1 << max(x[1], y[1], ~x[0], ~y[0]).bit_length()
    return (0 if min(x[0], y[0]) >= 0 else -top), top - 1


def _both_bits(x: Interval, y: Interval) -> Interval:
    limits = [high for low, high in (x, y) if low >= 0]
    return (0, min(limits)) if limits else _all_bits(x, y)


def _either_bits(x: Interval, y: Interval) -> Interval:
    low, high = _all_bits(x, y)
    return (max(x[0], y[0]) if low == 0 else low), high


#: For operations that read their operands as signed, or do not care.
BINARY: dict[str, Callable[[Interval, Interval], Interval]] = {
    "arith.divsi": _quotient,
    "arith.remsi": _remainder,
    "arith.shrsi": _shifted_right,
    "arith.andi": _both_bits,
    "arith.ori": _either_bits,
    "arith.xori": _all_bits,
    "arith.minsi": lambda x, y: (min(x[0], y[0]), min(x[1], y[1])),
    "arith.maxsi": lambda x, y: (max(x[0], y[0]), max(x[1], y[1])),
}
#: Each is the same as the signed operation when no operand is negative.
SIGNED_TWINS = {
    "arith.divui": "arith.divsi",
    "arith.remui": "arith.remsi",
    "arith.shrui": "arith.shrsi",
    "arith.minui": "arith.minsi",
    "arith.maxui": "arith.maxsi",
}


def unsigned(name: str, x: Interval, y: Interval, width: int) -> Interval:
    """The result of an unsigned operation, of which an operand may have its top bit set."""
    x, y = (part if part[0] >= 0 else (0, 2**width - 1) for part in (x, y))
    return BINARY[SIGNED_TWINS[name]](x, y) if name != "arith.divui" or y[0] else (0, x[1])
