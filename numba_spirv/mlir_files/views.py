"""Rules of the `flat` pass, for the views that Python kernels never make."""

from __future__ import annotations

from mlir import ir

from numba_spirv.lowering import memrefs
from numba_spirv.lowering.passes.descriptors import Descriptor
from numba_spirv.lowering.passes.flat import Flattener, rule
from numba_spirv.mlir_files.expansion import integers_of


def _groups(op: ir.Operation) -> list[list[int]]:
    return [integers_of(group) for group in op.attributes["reassociation"]]


@rule("memref.transpose")
def _transpose(f: Flattener, op: ir.Operation) -> Descriptor:
    source = f[op.operands[0]]
    axes = [ir.AffineDimExpr(x).position for x in op.attributes["permutation"].value.results]
    return source._replace(
        sizes=[source.sizes[axis] for axis in axes], strides=[source.strides[axis] for axis in axes]
    )


@rule("memref.collapse_shape")
def _collapse(f: Flattener, op: ir.Operation) -> Descriptor:
    source, sizes, strides = f[op.operands[0]], [], []
    for group in _groups(op):
        sizes.append(f.product([source.sizes[axis] for axis in group]))
        # The last axis that is longer than 1 decides: the stride of any other means nothing.
        stride = source.strides[group[0]]
        for axis in group[1:]:
            stride = f.select(f.cmp("eq", source.sizes[axis], 1), stride, source.strides[axis])
        strides.append(stride)
    return source._replace(sizes=sizes, strides=strides)


@rule("memref.expand_shape")
def _expand(f: Flattener, op: ir.Operation) -> Descriptor:
    ref, *dynamic = op.operands
    sizes = f.numbers(op.attributes["static_output_shape"], iter(dynamic))
    strides = [f.const(1)] * len(sizes)
    for group, stride in zip(_groups(op), f[ref].strides):
        for axis, step in zip(group, memrefs.contiguous_strides(f, [sizes[n] for n in group])):
            strides[axis] = f.mul(stride, step)
    return f[ref]._replace(sizes=sizes, strides=strides)
