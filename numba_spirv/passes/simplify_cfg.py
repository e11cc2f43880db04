"""Removes the branches that are decided, and the block arguments that are unread or fixed."""

from __future__ import annotations

from collections import defaultdict

from mlir import ir

from numba_spirv.graphs import reachable
from numba_spirv.ir import cfg, core
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.unit import Unit

_MAX_ROUNDS = 4

Incoming = dict[ir.Value, list[ir.Value]]


def _replace_constant_arguments(incoming: Incoming) -> None:
    receivers = defaultdict(list)
    for argument, values in incoming.items():
        for value in values:
            receivers[value].append(argument)
    pending = list(incoming)
    while pending:
        argument = pending.pop()
        distinct = set(incoming.get(argument, ())) - {argument}
        if len(distinct) == 1:
            (only,) = distinct
            argument.replace_all_uses_with(only)
            del incoming[argument]
            for receiver in receivers.pop(argument, ()):
                if receiver in incoming:
                    incoming[receiver] = [only if x == argument else x for x in incoming[receiver]]
                    receivers[only].append(receiver)
                    pending.append(receiver)


def _is_read(argument: ir.Value) -> bool:
    for use in argument.uses:
        name = use.owner.operation.name
        if name != "cf.br" and (name != "cf.cond_br" or use.operand_number == 0):
            return True
    return False


def _prune(b: Builder, function: ir.Operation) -> None:
    blocks = cfg.sort_blocks(function)
    incoming = cfg.incoming_values(blocks)
    arguments = set(incoming)
    _replace_constant_arguments(incoming)
    dead = arguments - reachable(filter(_is_read, incoming), lambda x: incoming.get(x, ()))
    if not dead:
        return
    for block in blocks:
        branch = core.terminator(block)
        old = cfg.jumps(branch)
        new = [
            (to, [x for x, a in zip(values, to.arguments) if a not in dead]) for to, values in old
        ]
        if new != old:
            cfg.redirect(b, branch, new)
    for block in blocks[1:]:
        for index, argument in reversed(list(enumerate(block.arguments))):
            if argument in dead:
                block.erase_argument(index)


def prune_block_arguments(unit: Unit) -> None:
    for function in core.functions(unit.module):
        _prune(unit.builder(), function)


def _fold_constant_branches(b: Builder, function: ir.Operation) -> bool:
    folded = False
    for block in list(function.regions[0].blocks):
        branch = core.terminator(block)
        if branch.name == "cf.cond_br":
            known = core.constant_of(branch.operands[0])
            if known is not None:
                cfg.redirect(b, branch, [cfg.jumps(branch)[not known]])
                folded = True
    if folded:
        _prune(b, function)
    return folded


def canonicalize(unit: Unit) -> None:
    """Folds constants and branches, and merges what is computed twice."""
    b = unit.builder()
    for done in range(_MAX_ROUNDS):
        folded = [_fold_constant_branches(b, function) for function in core.functions(unit.module)]
        if done and not any(folded):
            return
        core.run_passes(unit.module, f"{core.CANONICALIZE},cse")
