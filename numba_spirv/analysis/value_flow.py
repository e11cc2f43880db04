"""Finds the values that can reach a value unchanged, and those that it can reach."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import cache

from mlir import ir

from numba_spirv.ir import cfg, core

Sources = Callable[[ir.Value], list[ir.Value]]


def choices_in(function: ir.Operation) -> Sources:
    """Gives the values that a select or a block argument chooses from."""
    incoming = cache(lambda: cfg.incoming_values(cfg.ordered_blocks(function)))

    def choices(value: ir.Value) -> list[ir.Value]:
        op = core.producer(value)
        if op is None:
            return incoming().get(value, [])
        return list(op.operands)[1:] if op.name == "arith.select" else []

    return choices


def receivers_in(function: ir.Operation) -> dict[ir.Value, list[ir.Value]]:
    """The block arguments that each value is passed to."""
    receivers = defaultdict(list)
    for argument, values in cfg.incoming_values(cfg.ordered_blocks(function)).items():
        for value in values:
            receivers[value].append(argument)
    return receivers
