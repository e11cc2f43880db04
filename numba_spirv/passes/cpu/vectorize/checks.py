"""The tests that confirm what the analysis of strides has guessed."""

from __future__ import annotations

from mlir import ir

from numba_spirv.ir.snapshot import Node
from numba_spirv.passes.cpu.vectorize.values import LaneBuilder, Linear


def _ends(b: LaneBuilder, value: Linear, signed: bool) -> tuple[ir.Value, ir.Value, list[ir.Value]]:
    """The first lane and the last, and a test that nothing wraps round between them."""
    first, last = value.first, b.lane_of(value, b.lanes - 1)
    if value.is_uniform:
        return first, last, []
    assert isinstance(value.stride, int)
    low, high = (first, last) if value.stride > 0 else (last, first)
    return first, last, [b.cmp("slt" if signed else "ult", low, high)]


def _comparison(b: LaneBuilder, predicate: str, x: Linear, y: Linear) -> list[ir.Value]:
    """Both sides are monotonic, so the lanes agree if the first and the last do."""
    (x_first, x_last, x_tests), (y_first, y_last, y_tests) = (
        _ends(b, side, predicate[0] != "u") for side in (x, y)
    )
    orders = ("slt", "sgt") if predicate in ("eq", "ne") else (predicate,)
    agree = [b.cmp("eq", b.cmp(p, x_first, y_first), b.cmp(p, x_last, y_last)) for p in orders]
    return [*x_tests, *y_tests, *agree]


def confirm(b: LaneBuilder, guess: Node, operands: list[Linear]) -> list[ir.Value]:
    """Conditions that are all true only if the guess holds."""
    if guess.name == "arith.cmpi":
        return _comparison(b, guess.detail, *operands)
    if guess.name == "arith.select":
        # It takes the side that moves with the lanes: nothing is clamped.
        return [b.not_(operands[0].first) if operands[1].is_uniform else operands[0].first]
    if guess.name in ("arith.divui", "arith.remui"):
        first, _, tests = _ends(b, operands[0], signed=False)
        divisor = operands[1].first
        rest = b.arith("remui", first, b.select(b.cmp("eq", divisor, 0), 1, divisor))
        return [*tests, b.cmp("ult", b.add(rest, b.lanes - 1), divisor)]
    return _ends(b, operands[0], signed=guess.name != "arith.extui")[2]
