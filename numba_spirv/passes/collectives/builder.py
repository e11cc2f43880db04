"""What all forms of a fold are built with."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mlir import ir

from numba_spirv.ir import markers, memrefs
from numba_spirv.ir.builder import Operand
from numba_spirv.ir.core import I1
from numba_spirv.ir.folds import Fold, Parts
from numba_spirv.ir.memrefs import Space
from numba_spirv.ir.rewrite import Expander
from numba_spirv.ir.unit import Unit


class Scratch:
    """Shared memory for `length` values. All folds of the same types use the same."""

    def __init__(self, b: Expander, stem: str, length: int, types: Sequence[ir.Type]) -> None:
        self.b, self.arrays = b, []
        for position, element in enumerate(types):
            name = f"{stem}.{length}x{element}.{position}"
            ir_type = memrefs.plain_type([length], element, Space.SHARED)
            if name not in ir.SymbolTable(b.module):
                memrefs.define_global(b, name, ir_type, ir.UnitAttr.get())
            self.arrays.append(memrefs.get_global(b, name, ir_type))

    def load(self, index: Operand) -> Parts:
        return [memrefs.load(self.b, array, [index]) for array in self.arrays]

    def store(self, index: Operand, value: Parts) -> None:
        for array, part in zip(self.arrays, value):
            memrefs.store(self.b, part, array, [index])


class FoldBuilder(Expander):
    """Builds one fold."""

    def __init__(self, unit: Unit, fold: Fold, types: list[ir.Type]) -> None:
        super().__init__(unit)
        self.fold, self.types = fold, types

    def join(self, earlier: Parts, later: Parts) -> Parts:
        return self.call(self.fold.combine, [*earlier, *later], self.types)

    def choose(self, condition: ir.Value, yes: Parts, no: Parts) -> Parts:
        return [self.select(condition, *pair) for pair in zip(yes, no)]

    def join_if(self, condition: ir.Value, earlier: Parts, later: Parts, otherwise: Parts) -> Parts:
        """A user's function only ever sees values that belong together."""
        if self.fold.is_plain:
            return self.choose(condition, self.join(earlier, later), otherwise)
        return self.if_else(condition, lambda: self.join(earlier, later), lambda: otherwise)

    def barrier(self) -> None:
        self.op("gpu.barrier")

    def none_has_returned(self) -> ir.Value:
        """True only if the compiler can prove it. `decide-presence` makes it a constant."""
        return self.call_external(markers.ALL_PRESENT, [], [I1])[0]

    def loop(
        self,
        counter: ir.Value,
        value: Parts,
        goes_on: Callable[[ir.Value], ir.Value],
        turn: Callable[[ir.Value, Parts], tuple[ir.Value, Parts]],
    ) -> Parts:
        """`while goes_on(counter): counter, value = turn(counter, value)`"""
        head = self.new_block(counter.type, *(part.type for part in value))
        self.jump(head, [counter, *value])
        self.at_end(head)
        counter, *value = head.arguments
        rest = self.if_then(goes_on(counter))
        following, changed = turn(counter, value)
        self.jump(head, [following, *changed])
        self.at_end(rest)
        return value
