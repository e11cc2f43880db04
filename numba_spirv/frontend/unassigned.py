"""A read that no assignment reaches raises as in Python, so a path that never runs may have one."""

from __future__ import annotations

from numba.core import ir


def _first_unassigned(block: ir.Block, assigned: set[str]) -> tuple[int, ir.Var] | None:
    """Adds to `assigned` what the block assigns up to that read."""
    for position, statement in enumerate(block.body):
        is_assignment = type(statement) is ir.Assign
        source = statement.value if is_assignment else statement
        read = [source] if isinstance(source, ir.Var) else getattr(source, "list_vars", list)()
        for variable in read:
            if variable.name not in assigned and not variable.is_temp:
                return position, variable
        if is_assignment and not statement.target.is_temp:
            assigned.add(statement.target.name)
    return None


def raise_where_unassigned(function: ir.FunctionIR) -> None:
    """A variable that no path assigns is left for SSA construction to refuse."""
    blocks, entry = function.blocks, min(function.blocks)
    on_entry: dict[int, set[str]] = {entry: set()}
    faults, anywhere, pending = {}, set(), {entry}
    while pending:
        pending.remove(label := min(pending))
        assigned = set(on_entry[label])
        faults[label] = _first_unassigned(blocks[label], assigned)
        anywhere |= assigned
        for target in () if faults[label] else blocks[label].terminator.get_targets():
            if target not in on_entry or not assigned <= on_entry[target]:
                on_entry.setdefault(target, set()).update(assigned)
                pending.add(target)
    for label, fault in faults.items():
        if fault is not None and fault[1].name in anywhere:
            position, variable = fault
            reason = f"the variable {variable.unversioned_name!r} is used before it is assigned"
            body = blocks[label].body
            body[position:] = [ir.StaticRaise(UnboundLocalError, (reason,), body[position].loc)]
