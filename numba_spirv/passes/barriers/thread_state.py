"""Chooses between registers and memory for the values that a thread keeps from round to round.

Each one that stays in a register is an argument of the machine's loop, and is copied at every stop.
So the code grows with the product of values and stops.
"""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from numba_spirv.graphs import reachable
from numba_spirv.ir import core, llvm, ssa_repair
from numba_spirv.ir.core import F32, F64, I32, I64
from numba_spirv.ir.unit import Mode, Unit

_NUMBERS = (I32, I64, F32, F64)
#: In bytes. An Arc A has no more registers than this for each lane of a warp.
_MOST_IN_REGISTERS = 128


def rematerialize_addresses(unit: Unit, function: ir.Operation) -> None:
    """A fixed address is made anew for each use, so that no thread has to keep it."""
    b, entry, fixed = unit.builder(), core.entry_block(function), {}
    for op in core.body_operations(function):
        is_address = op.name in ("llvm.getelementptr", "llvm.mlir.addressof")
        if is_address and all(x in fixed or core.block_of(x) == entry for x in op.operands):
            fixed[op.result] = op
    for address, op in reversed(fixed.items()):
        for user, position in [(x.owner.operation, x.operand_number) for x in address.uses]:
            b.before(user)
            user.operands[position] = b.clone(op, []).result
        op.erase()


def _accesses(variable: ir.Value) -> list[ir.Operation]:
    return [use.owner.operation for use in variable.uses]


def _held(variable: ir.Value) -> ir.Type:
    return llvm.layout_of(variable.owner.operation)[1]


def _promote_all_but(unit: Unit, variables: Sequence[ir.Value]) -> list[ir.Operation]:
    """Returns the accesses of those variables, which are now volatile."""
    accesses = [access for variable in variables for access in _accesses(variable)]
    for access in accesses:
        llvm.make_volatile(access)
    core.run_passes(unit.module, "mem2reg")
    return accesses


def _load_once_in_each_block(variable: ir.Value) -> None:
    """A variable is only written at the end of a block."""
    accesses = _accesses(variable)
    first: dict[ir.Block, ir.Operation] = {}
    writing = {x.block for x in accesses if x.name == "llvm.store"}
    for load in (x for x in accesses if x.block not in writing):
        kept = first.setdefault(load.block, load)
        if kept != load:
            if load.is_before_in_block(kept):
                kept.move_before(load)
            core.replace(load, kept.result)


def place_state(
    unit: Unit, function: ir.Operation, start: ir.Block, handed_over: Sequence[ir.Value]
) -> None:
    """Restores SSA form for a machine that begins at `start`, and may read some variables."""
    rounds = reachable([start], lambda block: core.terminator(block).successors)
    demoted = ssa_repair.demote_undominated(unit.builder(), function)
    state = [y for x, y in demoted.items() if core.block_of(x) in rounds and _held(y) in _NUMBERS]
    if unit.runs_as_vectors:
        for access in _promote_all_but(unit, state):
            del access.attributes["volatile_"]
        return
    state += [variable for variable in handed_over if _held(variable) in _NUMBERS]
    size = sum(core.byte_size(_held(variable)) for variable in state)
    if unit.mode is not Mode.GPU or size <= _MOST_IN_REGISTERS:
        state = []
    for variable in state:
        # The variables of neighbouring lanes then lie side by side.
        del variable.owner.attributes["alignment"]
        _load_once_in_each_block(variable)
    # They stay volatile, since the GPU's compiler would promote them, and spill them at each stop.
    _promote_all_but(unit, state)
