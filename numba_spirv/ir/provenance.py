"""Follows an array through views, selects and branches, at compile time and at run time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from mlir import ir

from numba_spirv.ir import cfg, core
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import I32

#: The tag of an array that is a view of none of the roots.
UNTAGGED = -1


def _made_from(array: ir.Value) -> Iterator[ir.Value]:
    for use in array.uses:
        op = use.owner.operation
        yield from filter(core.is_memref, op.results)
        for target, values in cfg.jumps(op):
            yield from (argument for argument, x in zip(target.arguments, values) if x == array)


def views_of(roots: Iterable[ir.Value]) -> list[ir.Value]:
    """The arrays of a function that can share memory with `roots`, in a repeatable order."""
    found = list(roots)
    seen = set(found)
    for array in found:
        for view in _made_from(array):
            if view not in seen:
                seen.add(view)
                found.append(view)
    return found


class Tags:
    """Gives each array an i32 that says, at run time, which root it is a view of.

    The tags travel beside the arrays. Addresses would do too, but taking the address of a local
    array keeps it out of registers.
    """

    def __init__(self, b: Builder, function: ir.Operation, roots: dict[ir.Value, ir.Value]) -> None:
        self.b = b
        self.views = views_of(roots)
        self._tags = dict(roots)
        with b.inside(core.entry_block(function)):
            self._untagged = b.const(UNTAGGED, I32)
        arguments = [view for view in self.views if core.producer(view) is None]
        for argument in arguments:
            self._tags[argument] = argument.owner.add_argument(I32, b.loc)
        views = set(self.views)
        for block in cfg.sort_blocks(function):
            *body, branch = core.operations(block)
            for op in body:
                for result in op.results:
                    if result in views and result not in roots:
                        self._tags[result] = self._of_result(op)
            self._pass_on(branch, arguments)

    def __getitem__(self, array: ir.Value) -> ir.Value:
        return self._tags.get(array, self._untagged)

    def _of_result(self, op: ir.Operation) -> ir.Value:
        if op.name != "arith.select":
            return self[next(filter(core.is_memref, op.operands))]
        condition, yes, no = op.operands
        self.b.before(op)
        return self.b.select(condition, self[yes], self[no])

    def _pass_on(self, branch: ir.Operation, arguments: list[ir.Value]) -> None:
        old = cfg.jumps(branch)
        new = [
            (to, [*values, *(self[values[x.arg_number]] for x in arguments if x.owner == to)])
            for to, values in old
        ]
        if new != old:
            cfg.redirect(self.b, branch, new)
