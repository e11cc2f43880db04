"""From bytecode to Numba's IR, by Numba's interpreter less the steps that a kernel can spare."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

from numba.core import bytecode, interpreter, ir
from numba.core.errors import NotDefinedError

# Each walks all operands several times, and only matters if the bytecode has one of these.
_PEEPHOLE_TRIGGERS = {
    interpreter.peep_hole_list_to_tuple: {"BUILD_LIST"},
    interpreter.peep_hole_delete_with_exit: {"BEFORE_WITH"},
    interpreter.peep_hole_call_function_ex_to_call_function_kw: {"CALL_FUNCTION_EX"},
    interpreter.peep_hole_fuse_dict_add_updates: {"BUILD_MAP"},
}


class _Interpreter(interpreter.Interpreter):
    def post_process(self, peepholes: list[Callable[..., Any]], func_ir: Any) -> ir.FunctionIR:
        used = {instruction.opname for instruction in self.bytecode}
        needed = [step for step in peepholes if used & _PEEPHOLE_TRIGGERS.get(step, used)]
        return super().post_process(needed, func_ir)

    @cached_property
    def code_consts(self) -> list[Any]:
        """With a tuple for the constant set of `x in {1, 2}`."""
        given = self.bytecode.co_consts
        return [tuple(sorted(x, key=repr)) if type(x) is frozenset else x for x in given]

    def get(self, name: str) -> ir.Var:
        try:
            return super().get(name)
        except NotDefinedError:
            if name not in self.code_locals:
                raise
            # In a loop, the assignment can come after the use. SSA finds out whether one does.
            return self.current_scope.get_or_define(name, self.loc)

    def _remove_unused_temporaries(self) -> None:
        """Numba also merges a temporary into the variable that copies it, and breaks `:=`."""
        unused, block = self.assigner.unused_dests, self.current_block
        block.body = [
            statement
            for statement in block.body
            if not (isinstance(statement, ir.Assign) and statement.target.name in unused)
        ]


def translate(code: bytecode.ByteCode) -> ir.FunctionIR:
    # It is searched once for each instruction.
    code.labels = frozenset(code.labels)
    return _Interpreter(code.func_id).interpret(code)
