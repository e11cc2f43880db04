"""Copies blocks, for the passes that give code a second, faster version."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from mlir import ir

from numba_spirv.ir import core
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import I1
from numba_spirv.ir.snapshot import Block, Node


class Cloner:
    """In the copy, each node in `known` is replaced by another node, or by a truth value."""

    def __init__(self, b: Builder, known: Mapping[Node, Node | bool]) -> None:
        self.b = b
        self.known = known
        self.copies: dict[ir.Value, ir.Value] = {}

    def _clone(self, op: ir.Operation) -> ir.Operation:
        copy = op.clone(self.b.point).operation
        for position, value in enumerate(list(copy.operands)):
            copy.operands[position] = self.copies.get(value, value)
        self.copies.update(zip(op.results, copy.results))
        return copy

    def node(self, node: Node) -> None:
        simpler = self.known.get(node)
        if isinstance(simpler, Node):
            self.copies[node.value] = self.copies.get(simpler.value, simpler.value)
        elif simpler is not None:
            self.copies[node.value] = self.b.const(simpler, I1)
        elif node.value is None or node.value == node.op.results[0]:
            self._clone(node.op)

    def blocks(self, blocks: Sequence[Block]) -> list[ir.Block]:
        """Each must come after those that dominate it."""
        b = self.b
        twins = {x.original: b.new_block(*(phi.value.type for phi in x.phis)) for x in blocks}
        for original, twin in twins.items():
            self.copies.update(zip(original.arguments, twin.arguments))
        for block in blocks:
            b.at_end(twins[block.original])
            for node in block.nodes:
                self.node(node)
            if block.leaving:
                branch = self._clone(core.terminator(block.original))
                for side, target in enumerate(list(branch.successors)):
                    branch.successors[side] = twins.get(target, target)
        return list(twins.values())
