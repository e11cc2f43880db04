"""A list that never changes is a tuple."""

from __future__ import annotations

from typing import Any

from numba.core import ir
from numba.core.ir_utils import build_definitions

from numba_spirv.errors import CompileError
from numba_spirv.frontend.copies import origins
from numba_spirv.frontend.diagnostics import source_line
from numba_spirv.language.scalars import FIXED_LISTS

_MUTATORS = ("append", "clear", "extend", "insert", "pop", "remove", "reverse", "sort")


def _is_list(source: Any) -> bool:
    if isinstance(source, ir.Global | ir.FreeVar):
        return isinstance(source.value, list)
    return getattr(source, "op", None) == "build_list"


def _changed(statement: ir.Stmt) -> ir.Var | None:
    """What a statement would change if it were a list. Typing refuses an assignment to an item."""
    source: Any = statement.value if isinstance(statement, ir.Assign) else None
    op = getattr(source, "op", None)
    if op == "getattr" and source.attr in _MUTATORS:
        return source.value
    return source.lhs if op == "inplace_binop" else None


def freeze_lists(function: ir.FunctionIR) -> None:
    """Global lists become tuples with the other globals, in `rewrites`."""
    definitions = function._definitions
    if not any(_is_list(x) for sources in definitions.values() for x in sources):
        return
    statements = [x for block in function.blocks.values() for x in block.body]
    for statement in statements:
        changed = _changed(statement)
        if changed is not None and any(map(_is_list, origins(definitions, changed))):
            raise CompileError(FIXED_LISTS, source_line(statement.loc))
    for statement in statements:
        if (
            isinstance(statement, ir.Assign)
            and getattr(statement.value, "op", None) == "build_list"
        ):
            statement.value = ir.Expr(
                "build_tuple", statement.loc, items=statement.value.items, is_list=True
            )
    function._definitions = build_definitions(function.blocks)
