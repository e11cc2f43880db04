"""Fills arrays element by element, with the result that NumPy gives when operands overlap.

NumPy copies an input that overlaps the output. A kernel has no memory for that, so it orders the
work instead: an element is computed before any place that it reads is written.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from operator import and_, or_
from typing import Any

from mlir import ir
from numba.core import types

from numba_spirv.language.dtypes import itemsize
from numba_spirv.lowering import memrefs
from numba_spirv.lowering.context import Context
from numba_spirv.lowering.formulas import Term, branch, cases, where, wrap
from numba_spirv.lowering.memrefs import Space
from numba_spirv.lowering.rules import elements
from numba_spirv.lowering.rules.assignment import broadcast, each_position
from numba_spirv.lowering.values import Tree, Typed

_NEEDS_COPY = "the output overlaps an input in a way that needs a temporary array"
# The passes over the elements: one to check, then for those that read places later in the output,
# for those that read earlier ones (in reverse), and for the rest.
_CHECK, _FORWARDS, _BACKWARDS, _REST = range(4)


class _Bytes:
    """Where the elements of an array lie."""

    def __init__(self, ctx: Context, array: Typed, space: Space) -> None:
        ref = array.value
        ref = memrefs.widen(
            ctx, ref, memrefs.array_type(ref.type.rank, ref.type.element_type, space)
        )
        self.size = itemsize(array.type.dtype)
        self.first = Term(ctx, memrefs.address(ctx, ref))
        self.shape = wrap(ctx, tuple(memrefs.shape(ctx, ref)))
        self.steps = wrap(ctx, tuple(memrefs.byte_strides(ctx, ref)))
        reaches = [(extent - 1) * step for extent, step in zip(self.shape, self.steps)]
        self.low = sum((where(reach < 0, reach, 0) for reach in reaches), self.first)
        self.end = sum((where(reach > 0, reach, 0) for reach in reaches), self.first + self.size)

    def crosses(self, other: _Bytes) -> Term:
        """Whether an element of one may lie under an element of the other at another index."""
        same = [mine == theirs for mine, theirs in zip(self.steps, other.steps)]
        aligned = reduce(and_, same, self.first == other.first)
        return (self.low - other.end < 0) & (other.low - self.end < 0) & ~aligned

    def address(self, number: Term) -> Term:
        shape = [extent.value for extent in self.shape]
        index = elements.unravel(number.b, number.value, shape)
        return sum((step * i for step, i in zip(self.steps, index)), self.first)

    def axes_by_stride(self) -> list[tuple[Term, ...]]:
        """The distance, extent, direction and weight in C order of each axis, widest first."""
        axes, weight = [], self.first.like(1)
        for extent, step in zip(self.shape[::-1], self.steps[::-1]):
            axes.append((where(step == 0, 1, abs(step)), extent, step < 0, weight))
            weight = weight * extent
        for last in range(len(axes) - 1, 0, -1):
            for i in range(last):
                pair = axes[i], axes[i + 1]
                axes[i], axes[i + 1] = where(pair[0][0] < pair[1][0], pair[::-1], pair)
        return axes

    def locate(self, address: Term, size: int, axes: list[tuple[Term, ...]]) -> tuple[Term, Term]:
        """The element that these bytes meet, or -1, and whether they also reach outside it."""
        offset, number = address + (size - 1) - self.low, address.like(0)
        inside = offset >= 0
        for distance, extent, backwards, weight in axes:
            index = offset // distance
            index = where(index < extent, index, extent - 1)
            offset = offset - index * distance
            number = number + where(backwards, extent - 1 - index, index) * weight
        meets = inside & (offset < self.size + size - 1)
        return where(meets, number, -1), meets & (offset < size - 1)


def _shared_space(first: Typed, second: Typed) -> Space | None:
    """The address space in which two arrays can be compared. None if they cannot overlap."""
    spaces = {memrefs.space_of(array.value.type) for array in (first, second)}
    if len(spaces) == 1:
        return spaces.pop()
    return Space.GENERIC if Space.GENERIC in spaces and Space.CONSTANT not in spaces else None


def map_elements(
    ctx: Context, compute: Callable[..., Typed], inputs: Sequence[Typed], outputs: Sequence[Typed]
) -> None:
    """Store `compute(*items)` at each index. With several outputs it returns a tuple."""
    shape = memrefs.shape(ctx, outputs[0].value)
    for other in outputs[1:]:
        extents = memrefs.shape(ctx, other.value)
        same = [ctx.cmp("eq", x, y) for x, y in zip(shape, extents)]
        differ = ctx.not_(ctx.all([*same, ctx.cmp("eq", len(shape), len(extents))]))
        ctx.fail_if(differ, ValueError, "the outputs of a ufunc must have the same shape")
    # An operand that is the output itself is read just before it is written.
    apart = [isinstance(x.type, types.Array) and x.value != outputs[0].value for x in inputs]
    inputs = [
        Typed(broadcast(ctx, x.value, shape), x.type) if other else x
        for x, other in zip(inputs, apart)
    ]

    def result_at(position: Sequence[ir.Value]) -> Typed:
        return compute(*(_item(ctx, operand, position) for operand in inputs))

    def store(result: Typed, position: Sequence[ir.Value]) -> None:
        parts = map(Typed, *result) if len(outputs) > 1 else [result]
        for part, (ref, kind) in zip(parts, outputs):
            elements.store(ctx, ctx.cast(*part, kind.dtype), ref, kind.dtype, position)

    def in_order() -> Tree:
        with each_position(ctx, shape) as position:
            store(result_at(position), position)
        return ()

    hazards = [
        (_Bytes(ctx, output, space), _Bytes(ctx, source, space))
        for source, other in zip(inputs, apart)
        for output in outputs
        if shape and isinstance(source.type, types.Array)
        if (other or output is not outputs[0]) and (space := _shared_space(output, source))
    ]
    if not hazards:
        in_order()
        return
    overlapping = reduce(or_, (target.crosses(source) for target, source in hazards))
    if len(outputs) > 1:
        ctx.fail_if(overlapping.value, ValueError, _NEEDS_COPY)
        in_order()
    else:
        branch(overlapping, lambda: _readers_first(ctx, hazards, result_at, store), in_order)


def _item(ctx: Context, operand: Typed, position: Sequence[ir.Value]) -> Typed:
    if not isinstance(operand.type, types.Array):
        return operand
    dtype = operand.type.dtype
    return Typed(elements.load(ctx, operand.value, dtype, position), dtype)


def _readers_first(
    ctx: Context,
    hazards: list[tuple[_Bytes, _Bytes]],
    result_at: Callable[..., Typed],
    store: Callable[..., None],
) -> Tree:
    """Serves shifts, broadcasts, and pairs that read each other, as in `a += a[::-1]`."""
    shape = [extent.value for extent in hazards[0][0].shape]
    count = Term(ctx, ctx.product(shape))
    axes = hazards[0][0].axes_by_stride()

    def reads(number: Term) -> tuple[Any, ...]:
        """The lowest and highest other element that this one reads, and whether there is more."""
        lowest, highest, unsure = count, count.like(-1), count < 0
        for target, source in hazards:
            size = min(source.size, target.size)
            for shift in range(0, source.size, size):
                read, straddles = target.locate(source.address(number) + shift, size, axes)
                other = (read >= 0) & (read != number)
                third = other & (lowest < highest) & (read != lowest) & (read != highest)
                unsure = unsure | straddles | third
                lowest = where(other & (read < lowest), read, lowest)
                highest = where(other & (read > highest), read, highest)
        return lowest, highest, unsure

    with ctx.counting(ctx.const(4)) as turn, ctx.counting(count.value) as step:
        now = Term(ctx, turn)
        number = where(now == _BACKWARDS, count - 1 - step, step)
        lowest, highest, unsure = reads(number)
        alone, single = highest < 0, lowest == highest
        first = where(alone, number, lowest)
        its_lowest, its_highest, _ = reads(first)
        paired = single & (its_lowest == number) & (its_highest == number)
        due = cases(
            (alone | paired, _REST), (lowest > number, _FORWARDS), otherwise=now.like(_BACKWARDS)
        )
        # In the reverse pass, all that an element reads must come before it and still be there.
        intact = (highest < number) & (its_highest < first)
        intact = intact & branch(single, lambda: single, lambda: reads(highest)[1] < highest)
        impossible = unsure | ((due == _BACKWARDS) & ~intact)
        ctx.fail_if(((now == _CHECK) & impossible).value, ValueError, _NEEDS_COPY)
        partner = where(paired, lowest, number)
        with ctx.when(((due == now) & (partner >= number)).value):
            positions = [elements.unravel(ctx, x.value, shape) for x in (number, partner)]
            for result, position in zip(list(map(result_at, positions)), positions):
                store(result, position)
    return ()
