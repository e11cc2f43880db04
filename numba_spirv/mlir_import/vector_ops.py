"""The `vector` dialect, on the elements of its operands."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from mlir import ir

from numba_spirv.ir import core, memrefs
from numba_spirv.ir.core import DYNAMIC, I64, INDEX, integers_of
from numba_spirv.mlir_import import scalarize
from numba_spirv.mlir_import.arith_ops import combine
from numba_spirv.mlir_import.rewriter import choice_of, refusal
from numba_spirv.mlir_import.scalarize import Splitter, array_of, each, shape_of

rule = scalarize.RULES.rule
Elements = np.ndarray
#: The position of an element in memory, and the conditions under which it is accessed.
Access = tuple[Sequence[ir.Value], list[ir.Value]]


def _shape(op: ir.Operation) -> tuple[int, ...]:
    return shape_of(op.results[0].type)


def _numbers(op: ir.Operation, name: str) -> list[int]:
    return integers_of(op.attributes[name])


def _combiner(b: Splitter, op: ir.Operation) -> Callable[[ir.Value, ir.Value], ir.Value]:
    return functools.partial(combine, b, choice_of(op, "kind"))


def _axes(mapping: ir.Attribute) -> list[int | None]:
    """The dimension that each result of an affine map is, or None for a constant."""
    texts = map(str, mapping.value.results)
    return [int(text[1:]) if text[0] == "d" else None for text in texts]


rule("vector.shape_cast")(lambda b, op, x: x)
rule("vector.from_elements")(lambda b, op, *scalars: list(scalars))
rule("vector.to_elements")(lambda b, op, x: tuple(x.flat))
rule("vector.broadcast")(lambda b, op, x: np.broadcast_to(np.asarray(x, object), _shape(op)))
rule("vector.transpose")(lambda b, op, x: x.transpose(_numbers(op, "permutation")))
rule("vector.interleave")(lambda b, op, x, y: np.stack([x, y], -1))
rule("vector.deinterleave")(lambda b, op, x: (x[..., 0::2], x[..., 1::2]))
rule("vector.step")(lambda b, op: [b.const(n, INDEX) for n in range(_shape(op)[0])])
rule("vector.fma")(lambda b, op, *operands: each(functools.partial(b.math, "fma"), *operands))


@rule("vector.shuffle")
def _shuffle(b: Splitter, op: ir.Operation, x: Elements, y: Elements) -> Elements:
    return np.concatenate([np.atleast_1d(x), np.atleast_1d(y)])[_numbers(op, "mask")]


def _candidates(
    b: Splitter, op: ir.Operation, shape: tuple[int, ...], dynamic: Sequence[ir.Value]
) -> Iterator[tuple[tuple[int, ...], ir.Value]]:
    """Each position that an extract or an insert can mean, and the condition that it does."""
    static = _numbers(op, "static_position")
    open_axes = [axis for axis, n in enumerate(static) if n == DYNAMIC]
    for choice in np.ndindex(*(shape[axis] for axis in open_axes)):
        position = tuple((dict(enumerate(static)) | dict(zip(open_axes, choice))).values())
        yield position, b.all([b.cmp("eq", index, n) for index, n in zip(dynamic, choice)])


@rule("vector.extract")
def _extract(b: Splitter, op: ir.Operation, x: Elements, *dynamic: ir.Value) -> Any:
    (first, _), *others = _candidates(b, op, x.shape, dynamic)
    result = x[first]
    for position, meant in others:
        result = each(b.select, meant, x[position], result)
    return result


@rule("vector.insert")
def _insert(b: Splitter, op: ir.Operation, part: Any, x: Elements, *dynamic: ir.Value) -> Elements:
    result = x.copy()
    for position, meant in _candidates(b, op, x.shape, dynamic):
        chosen = each(b.select, meant, part, x[position])
        result[position] = chosen if chosen.ndim else chosen.item()
    return result


@rule("vector.extract_strided_slice")
def _extract_slice(b: Splitter, op: ir.Operation, x: Elements) -> Elements:
    return x[tuple(slice(n, n + size) for n, size in zip(_numbers(op, "offsets"), _shape(op)))]


@rule("vector.insert_strided_slice")
def _insert_slice(b: Splitter, op: ir.Operation, part: Elements, x: Elements) -> Elements:
    result, sizes = x.copy(), (1,) * (x.ndim - part.ndim) + part.shape
    result[tuple(slice(n, n + size) for n, size in zip(_numbers(op, "offsets"), sizes))] = part
    return result


@rule("vector.bitcast")
def _bitcast(b: Splitter, op: ir.Operation, x: Elements) -> list[ir.Value]:
    source, scalar = op.operands[0].type.element_type, op.results[0].type.element_type
    old, new, bits = core.width_of(source), core.width_of(scalar), core.bits_type(scalar)
    words = [b.bitcast(element, core.bits_type(source)) for element in x.flat]
    if new <= old:
        pieces = (b.arith("shrui", word, n) for word in words for n in range(0, old, new))
        words = [b.resize(piece, bits) for piece in pieces]
    else:
        wide = [b.resize(word, bits, signed=False) for word in words]
        moved = [b.arith("shli", word, n * old % new) for n, word in enumerate(wide)]
        groups = array_of(moved, (len(moved) * old // new, new // old))
        words = [functools.reduce(b.or_, group) for group in groups]
    return [b.bitcast(word, scalar) for word in words]


@rule("vector.create_mask", "vector.constant_mask")
def _mask(b: Splitter, op: ir.Operation, *limits: Any) -> list[ir.Value]:
    bounds = limits or _numbers(op, "mask_dim_sizes")
    return [
        b.all([b.cmp("slt", n, bound) for n, bound in zip(at, bounds)])
        for at in np.ndindex(_shape(op) or (1,))
    ]


@rule("vector.reduction")
def _reduction(b: Splitter, op: ir.Operation, x: Elements, *start: ir.Value) -> ir.Value:
    return functools.reduce(_combiner(b, op), [*start, *x.flat])


@rule("vector.multi_reduction")
def _multi_reduction(b: Splitter, op: ir.Operation, x: Elements, start: Any) -> Any:
    axes = _numbers(op, "reduction_dims")
    layers = np.moveaxis(x, axes, range(len(axes))).reshape(-1, *_shape(op))
    return functools.reduce(functools.partial(each, _combiner(b, op)), layers, start)


@rule("vector.scan")
def _scan(b: Splitter, op: ir.Operation, x: Elements, start: Elements) -> tuple[Elements, Elements]:
    axis = op.attributes["reduction_dim"].value
    layers = [np.asarray(layer, object) for layer in np.moveaxis(x, axis, 0)]
    sums, rest = (
        ([layers[0]], layers[1:]) if op.attributes["inclusive"].value else ([start], layers[:-1])
    )
    for layer in rest:
        sums.append(each(_combiner(b, op), sums[-1], layer))
    return np.stack(sums, axis), sums[-1]


@rule("vector.outerproduct")
def _outer(b: Splitter, op: ir.Operation, x: Elements, y: Any, *start: Elements) -> Elements:
    products = each(b.mul, x[:, None] if isinstance(y, np.ndarray) else x, y)
    return each(_combiner(b, op), products, *start) if start else products


@rule("vector.contract")
def _contract(b: Splitter, op: ir.Operation, x: Elements, y: Elements, start: Any) -> Elements:
    result, scalar = np.array(start, object), core.element_of(op.results[0].type)
    convert = b.convert_float if core.is_float(scalar) else b.resize
    maps = list(map(_axes, op.attributes["indexing_maps"]))
    extents = dict(zip(maps[0] + maps[1], x.shape + y.shape))
    for point in np.ndindex(*(extents[axis] for axis in range(len(extents)))):
        left, right, at = (tuple(point[axis or 0] for axis in axes) for axes in maps)
        product = b.mul(convert(x[left], scalar), convert(y[right], scalar))
        result[at] = _combiner(b, op)(result[at], product)
    return result


def _read(
    b: Splitter, op: ir.Operation, ref: ir.Value, accesses: Sequence[Access], padding: Any = None
) -> list[ir.Value]:
    def one(position: Sequence[ir.Value], conditions: list[ir.Value], other: Any) -> ir.Value:
        if not conditions:
            return memrefs.load(b, ref, position)
        return b.if_else(
            b.all(conditions), lambda: [memrefs.load(b, ref, position)], lambda: [other]
        )[0]

    others = np.broadcast_to(np.asarray(padding, object), _shape(op)).flat
    with b.branching(op, needed=any(conditions for _, conditions in accesses)):
        return [one(*access, other) for access, other in zip(accesses, others)]


def _write(
    b: Splitter, op: ir.Operation, ref: ir.Value, accesses: Sequence[Access], x: Elements
) -> None:
    with b.branching(op, needed=any(conditions for _, conditions in accesses)):
        for (position, conditions), element in zip(accesses, x.flat):
            if not conditions:
                memrefs.store(b, element, ref, position)
                continue
            with b.when(b.all(conditions)):
                memrefs.store(b, element, ref, position)


def _check_scalars(op: ir.Operation, ref: ir.Value) -> None:
    if not isinstance(ref.type, ir.MemRefType) or scalarize.is_aggregate(ref.type.element_type):
        raise refusal(op, f"{op.name} on anything but a memref of scalars")


def _block(
    b: Splitter, corner: Sequence[ir.Value], shape: tuple[int, ...], mask: Elements | None = None
) -> list[Access]:
    """The elements of a vector that lies along the last axes of a memref."""
    accesses: list[Access] = []
    for at in np.ndindex(shape):
        steps = ((0,) * len(corner) + at)[len(at) :]
        accesses.append((list(map(b.add, corner, steps)), [] if mask is None else [mask[at]]))
    return accesses


@rule("vector.load")
def _load(b: Splitter, op: ir.Operation, ref: ir.Value, *corner: ir.Value) -> Any:
    if scalarize.is_aggregate(ref.type.element_type):
        return scalarize.load_element(b, op, ref, *corner)
    return _read(b, op, ref, _block(b, corner, _shape(op)))


@rule("vector.store")
def _store(b: Splitter, op: ir.Operation, x: Elements, ref: ir.Value, *corner: ir.Value) -> None:
    if scalarize.is_aggregate(ref.type.element_type):
        scalarize.store_element(b, op, x, ref, *corner)
    else:
        _write(b, op, ref, _block(b, corner, x.shape), x)


def _along_last_axis(
    b: Splitter, corner: Sequence[ir.Value], steps: Sequence[ir.Value], mask: Elements
) -> list[Access]:
    return [
        ([*corner[:-1], b.add(corner[-1], b.resize(step, INDEX))], [wanted])
        for step, wanted in zip(steps, mask.flat)
    ]


@rule(
    "vector.maskedload", "vector.gather", "vector.expandload",
    "vector.maskedstore", "vector.scatter", "vector.compressstore",
)  # fmt: skip
def _masked(b: Splitter, op: ir.Operation, ref: ir.Value, *operands: Any) -> Any:
    _check_scalars(op, ref)
    *corner, mask, x = operands
    if op.name in ("vector.gather", "vector.scatter"):
        accesses = _along_last_axis(b, corner[:-1], list(corner[-1].flat), mask)
    elif op.name in ("vector.expandload", "vector.compressstore"):
        steps = [b.const(0)]
        for wanted in mask.flat:
            steps.append(b.add(steps[-1], b.resize(wanted, I64)))
        accesses = _along_last_axis(b, corner, steps, mask)
    else:
        accesses = _block(b, corner, x.shape, mask)
    return (_read if len(op.results) else _write)(b, op, ref, accesses, x)


def _transfer(
    b: Splitter, op: ir.Operation, ref: ir.Value, shape: tuple[int, ...], *operands: Any
) -> list[Access]:
    """`operands` are the corner, and then the mask if there is one."""
    _check_scalars(op, ref)
    corner, masks = operands[: ref.type.rank], operands[ref.type.rank :]
    axes = _axes(op.attributes["permutation_map"])
    unsure = [
        x for x, sure in zip(axes, op.attributes["in_bounds"]) if not (sure.value or x is None)
    ]
    sizes = {axis: b.resize(memrefs.size(b, ref, axis), INDEX) for axis in unsure}
    accesses: list[Access] = []
    for at in np.ndindex(shape):
        steps = {axis: n for axis, n in zip(axes, at) if axis is not None}
        position = [b.add(start, steps.get(axis, 0)) for axis, start in enumerate(corner)]
        conditions = [b.cmp("ult", position[axis], sizes[axis]) for axis in unsure]
        # A mask has the axes of the memref, in their order.
        in_mask = tuple(steps[axis] for axis in sorted(steps)) or 0
        accesses.append((position, conditions + [mask[in_mask] for mask in masks]))
    return accesses


@rule("vector.transfer_read")
def _transfer_read(b: Splitter, op: ir.Operation, ref: ir.Value, *operands: Any) -> Any:
    rest = list(operands)
    padding = rest.pop(ref.type.rank)
    return _read(b, op, ref, _transfer(b, op, ref, _shape(op), *rest), padding)


@rule("vector.transfer_write")
def _transfer_write(b: Splitter, op: ir.Operation, x: Elements, ref: ir.Value, *rest: Any) -> None:
    _write(b, op, ref, _transfer(b, op, ref, x.shape, *rest), x)
