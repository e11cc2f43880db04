"""Makes each run of a `memref.alloca` give a new array, out of a fixed amount of memory.

Arrays cannot be stored, so only the values that are live at the allocation can still refer to what
it gave before. With one buffer more than there are such values, one is always free.
"""

from __future__ import annotations

import math

from mlir import ir

from numba_spirv.graphs import reachable
from numba_spirv.ir import cfg, core, memrefs
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import DYNAMIC, I32, I64
from numba_spirv.ir.provenance import Tags, views_of


def take_from_pool(b: Builder, allocation: ir.Operation, buffers: int, index: ir.Value) -> None:
    """Replace an allocation by one of several buffers, which the function reserves once."""
    ir_type = allocation.results[0].type
    element, size = ir_type.element_type, math.prod(ir_type.shape)
    pool = memrefs.alloca(b, [buffers * size], element)
    steps = memrefs.contiguous_strides(b, ir_type.shape)
    shift = b.mul(b.resize(index, I64), size * core.byte_size(element))
    buffer = memrefs.view(b, pool, element, ir_type.shape, steps, shift)
    core.replace(allocation, b.value("memref.cast", [buffer], ir_type))


def _is_live_into(block: ir.Block, value: ir.Value) -> bool:
    op = core.producer(value)
    home = value.owner if op is None else op.block
    readers = (use.owner.operation.block for use in value.uses)
    return block != home and block in reachable(
        readers, lambda inner: () if inner == home else inner.predecessors
    )


def _renew(b: Builder, function: ir.Operation, allocation: ir.Operation) -> None:
    array = allocation.results[0]
    views = views_of([array])
    # Only a block argument can carry an array back to where it was made.
    if all(core.producer(view) is not None for view in views):
        return
    before = allocation.block
    b.before(allocation)
    site = cfg.split_before(allocation)
    b.at_end(before)
    b.jump(site)
    live = [view for view in views if _is_live_into(site, view)]
    if not live:
        return
    b.before(allocation)
    placeholder = b.const(0, I32)
    tags = Tags(b, function, {array: placeholder})
    taken = list(dict.fromkeys(tags[view] for view in live))
    b.before(allocation)
    free = b.const(len(taken), I32)
    for index in range(len(taken)):
        free = b.select(b.all([b.cmp("ne", tag, index) for tag in taken]), index, free)
    placeholder.replace_all_uses_with(free)
    take_from_pool(b, allocation, len(taken) + 1, free)


def renew_local_arrays(b: Builder, function: ir.Operation) -> None:
    """An array that is dead before its allocation runs again keeps its one buffer."""
    later = (op for block in cfg.sort_blocks(function)[1:] for op in core.operations(block))
    for allocation in [op for op in later if op.name == "memref.alloca"]:
        if DYNAMIC not in allocation.results[0].type.shape:
            _renew(b, function, allocation)
