"""Passes by position what is given by name to Python's built-ins, which Numba takes only so."""

from __future__ import annotations

from typing import Any

from numba.core import ir
from numba.core.ir_utils import build_definitions
from numba.extending import register_jitable

from numba_spirv.errors import CompileError
from numba_spirv.frontend.diagnostics import source_line

#: The parameters of each, and what stands for one that is left out before another.
_PARAMETERS: dict[Any, dict[str, Any]] = {
    round: {"number": None, "ndigits": None},
    enumerate: {"iterable": None, "start": None},
    complex: {"real": 0.0, "imag": None},
    pow: {"base": None, "exp": None, "mod": None},
    sum: {"": None, "start": None},
}


@register_jitable
def require_same_length(first: Any, other: Any, strict: Any) -> None:
    if strict and len(first) != len(other):
        raise ValueError("zip() arguments differ in length")


def _callee(function: ir.FunctionIR, call: ir.Expr) -> Any:
    sources = function._definitions.get(call.func.name, ())
    is_named = len(sources) == 1 and isinstance(sources[0], ir.Global | ir.FreeVar)
    return sources[0].value if is_named else None


def _assign(block: ir.Block, before: list[ir.Stmt], source: Any) -> ir.Var:
    target = block.scope.redefine("$keyword", source.loc)
    before.append(ir.Assign(source, target, source.loc))
    return target


def _by_position(block: ir.Block, before: list[ir.Stmt], call: ir.Expr, callee: Any) -> None:
    named, arguments = dict(call.kws), list(call.args)
    for name, default in list(_PARAMETERS[callee].items())[len(arguments) :]:
        if name in named:
            arguments.append(named.pop(name))
        elif named and default is not None:
            arguments.append(_assign(block, before, ir.Const(default, call.loc)))
        else:
            break
    if named:
        takes = ", ".join(filter(None, _PARAMETERS[callee]))
        reason = (
            f"{callee.__name__}() cannot take {', '.join(named)} here. Its keywords are {takes}"
        )
        raise CompileError(reason, source_line(call.loc))
    call.args, call.kws = arguments, ()


def _check_lengths(block: ir.Block, before: list[ir.Stmt], call: ir.Expr) -> None:
    """For `zip(strict=...)`. The error comes before the loop, and not at its end."""
    ((_, strict),) = call.kws
    check = _assign(block, before, ir.Global("zip", require_same_length, call.loc))
    for other in call.args[1:]:
        _assign(block, before, ir.Expr.call(check, [call.args[0], other, strict], (), call.loc))
    call.kws = ()


def pass_by_position(function: ir.FunctionIR) -> None:
    changed = False
    for block in function.blocks.values():
        body: list[ir.Stmt] = []
        for statement in block.body:
            call = getattr(statement, "value", None)
            if isinstance(call, ir.Expr) and call.op == "call" and call.kws and not call.vararg:
                callee = _callee(function, call)
                if callee is zip and list(dict(call.kws)) == ["strict"]:
                    _check_lengths(block, body, call)
                elif any(callee is known for known in _PARAMETERS):
                    _by_position(block, body, call, callee)
                changed = True
            body.append(statement)
        block.body = body
    if changed:
        function._definitions = build_definitions(function.blocks)
