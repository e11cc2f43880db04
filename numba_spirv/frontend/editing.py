"""Reads the statements of Numba's IR, and writes new ones among them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from numba.core import ir


def op_of(statement: ir.Stmt) -> str | None:
    """The kind of expression that it assigns, such as "call"."""
    return getattr(statement.value, "op", None) if isinstance(statement, ir.Assign) else None


def statements_of(function: ir.FunctionIR) -> Iterator[ir.Stmt]:
    return (statement for block in function.blocks.values() for statement in block.body)


class Writer:
    """Writes code in the place of one statement."""

    def __init__(self, function: ir.FunctionIR, statement: ir.Stmt) -> None:
        self.function, self.loc = function, statement.loc
        self.block, position = next(
            (block, index)
            for block in function.blocks.values()
            for index, other in enumerate(block.body)
            if other is statement
        )
        self.rest = self.block.body[position + 1 :]
        del self.block.body[position:]

    def __enter__(self) -> Writer:
        return self

    def __exit__(self, *error: object) -> None:
        self.block.body += self.rest

    def variable(self, name: str = "$gathered") -> ir.Var:
        return self.block.scope.redefine(name, self.loc)

    def value(self, source: Any, target: ir.Var | None = None) -> ir.Var:
        if not isinstance(source, ir.Var | ir.Expr):
            name = getattr(source, "__name__", None)
            source = ir.Global(name, source, self.loc) if name else ir.Const(source, self.loc)
        target = target or self.variable()
        self.block.append(ir.Assign(source, target, self.loc))
        return target

    def call(self, function: Any, *arguments: Any) -> ir.Var:
        given = [self.value(argument) for argument in arguments]
        return self.value(ir.Expr.call(self.value(function), given, (), self.loc))

    def binary(self, function: Any, left: Any, right: Any) -> ir.Var:
        return self.value(ir.Expr.binop(function, self.value(left), self.value(right), self.loc))

    def new_block(self) -> int:
        label = max(self.function.blocks) + 1
        self.function.blocks[label] = ir.Block(self.block.scope, self.loc)
        return label

    def when(self, condition: ir.Var, body: Callable[[], object]) -> None:
        """`body` may end its block."""
        yes, rest = self.new_block(), self.new_block()
        self.block.append(ir.Branch(condition, yes, rest, self.loc))
        self.block = self.function.blocks[yes]
        body()
        if not self.block.is_terminated:
            self.block.append(ir.Jump(rest, self.loc))
        self.block = self.function.blocks[rest]
