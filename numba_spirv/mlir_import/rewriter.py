"""Rewrites operations in terms of the few that the passes know."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from mlir import ir

from numba_spirv.errors import CompileError
from numba_spirv.ir import core
from numba_spirv.ir.rewrite import Expander, RuleTable
from numba_spirv.ir.unit import Unit

#: Takes an operation and its operands. Returns its new results, or None if it may stay.
Rule = Callable[..., "ir.Value | Sequence[ir.Value] | None"]
RULES: RuleTable[Rule] = RuleTable()
rule = RULES.rule


def nested_operations(op: ir.Operation) -> Iterator[ir.Operation]:
    """Each after those inside it."""
    for region in op.regions:
        for block in list(region.blocks):
            for inner in core.operations(block):
                yield from nested_operations(inner)
                yield inner


def choice_of(op: ir.Operation, name: str) -> str:
    """The keyword in an attribute such as `#vector.kind<add>`."""
    return re.findall(r"\w+", str(op.attributes[name]))[-1]


def refusal(op: ir.Operation, what: str = "") -> CompileError:
    return CompileError(f"{what or op.name} cannot be compiled to SPIR-V", core.source_of(op))


def expand(unit: Unit, rules: dict[str, Rule]) -> None:
    """Until nothing changes, so that a rule may leave work for another."""
    b, changed = Expander(unit), True
    while changed:
        changed = False
        for op in [op for op in nested_operations(unit.module) if op.name in rules]:
            b.before(op)
            results = rules[op.name](b, op, *op.operands)
            if results is not None:
                core.replace(op, *([results] if isinstance(results, ir.Value) else results))
                changed = True
