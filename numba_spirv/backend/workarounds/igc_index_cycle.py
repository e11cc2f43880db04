"""Keeps cycles of chosen indices from Intel's GPU compiler, IGC 1.0 in driver 22.43.

IGC 2.40, in driver 26.27, no longer has the fault.
"""

from __future__ import annotations

from mlir import ir

from numba_spirv.analysis.value_flow import Sources, choices_in
from numba_spirv.graphs import reachable
from numba_spirv.ir import core
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import I64
from numba_spirv.ir.unit import Unit


def _hide_chosen_indices(b: Builder, choices: Sources, steps: list[ir.Operation]) -> None:
    """The GPU compiler recurses without end on a 64-bit index that a loop keeps or replaces."""
    for step in steps:
        if len(step.operands) == 2 and (index := step.operands[1]).type == I64:
            if any(x in reachable(choices(x), choices) for x in reachable([index], choices)):
                b.before(step)
                step.operands[1] = b.arith("shrsi", b.arith("shli", index, 1), 1)


def hide_index_cycles(unit: Unit) -> None:
    for function in core.functions(unit.module):
        steps = core.operations_named(function, "llvm.getelementptr")
        _hide_chosen_indices(unit.builder(), choices_in(function), steps)
