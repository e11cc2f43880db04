"""Rewrites operations in terms of the few that the passes know."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mlir import ir

from numba_spirv.errors import CompileError
from numba_spirv.ir import cfg, core
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.unit import Unit


class Expander(Builder):
    def __init__(self, unit: Unit) -> None:
        super().__init__(unit.module)
        self.unit = unit

    @contextlib.contextmanager
    def branching(self, op: ir.Operation, needed: bool = True) -> Iterator[None]:
        """Make room for control flow in front of `op`."""
        if not needed:
            yield
            return
        block = op.block
        rest = cfg.split_before(op)
        self.at_end(block)
        yield
        self.jump(rest)
        self.before(op)


#: Takes an operation and its operands. Returns its new results, or None if it may stay.
Rule = Callable[..., "ir.Value | Sequence[ir.Value] | None"]
RULES: dict[str, Rule] = {}


def rule(*names: str, table: dict[str, Any] = RULES) -> Callable[[Any], Any]:
    def register(function: Any) -> Any:
        table.update(dict.fromkeys(names, function))
        return function

    return register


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
