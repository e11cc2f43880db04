"""The built-ins of `cl_intel_subgroup_matrix_multiply_accumulate`, each of which is one `dpas`.

One multiplies M x K by K x N, where M is at most 8, N is the sub-group's size, and K elements make
256 bits. Component m of the first operand is row m, dealt out to the lanes in order. Lane n has
column n of the second operand, of the sums and of the result. Low bits hold the lower k.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mlir import ir

from numba_spirv.ir import core, opencl
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import I32
from numba_spirv.ir.tiles import Tile

DEPTH_BITS = 256
_MOST_ROWS = 8


def can_multiply(factor: Tile) -> bool:
    return core.width_of(factor.element) < 32


def name_for(left: Tile, right: Tile) -> str:
    kinds = "_".join("u8" if x.is_unsigned else str(x.element) for x in (left, right))
    return f"intel_sub_group_{kinds}_matrix_mad_k{DEPTH_BITS // core.width_of(left.element)}"


def kinds_in(name: str) -> list[str]:
    """The element types of the two factors, as a built-in's name spells them."""
    return name.split("_")[3:5]


def _packed(b: Builder, values: Sequence[ir.Value | None], word: ir.Type) -> ir.Value:
    """None stands for zero."""
    result, width = b.const(0, word), core.width_of(word) // len(values)
    for position, value in enumerate(values):
        if value is not None:
            moved = b.arith("shli", b.resize(value, word, signed=False), position * width)
            result = b.or_(moved, result)
    return result


def _vector(b: Builder, values: Sequence[ir.Value]) -> ir.Value:
    ir_type = core.parse_type(f"vector<{len(values)}x{values[0].type}>")
    return b.value("vector.from_elements", values, ir_type)


def components(b: Builder, vector: ir.Value) -> list[ir.Value]:
    positions = (ir.DenseI64ArrayAttr.get([x]) for x in range(vector.type.shape[0]))
    element = vector.type.element_type
    return [b.value("vector.extract", [vector], element, static_position=x) for x in positions]


def _bands(rows: int) -> Iterator[range]:
    """As many rows as one instruction takes, which is a power of two."""
    first = 0
    while first < rows:
        count = min(_MOST_ROWS, 1 << (rows - first).bit_length() - 1)
        yield range(first, first + count)
        first += count


def _call(b: Builder, name: str, operands: Sequence[ir.Value]) -> ir.Value:
    unsigned = [kind == "u8" for kind in kinds_in(name)]
    symbol = opencl.mangle(name, [x.type for x in operands], [*unsigned, False])
    return b.call_external(symbol, operands, [operands[2].type])[0]


def multiply(
    b: Builder,
    name: str,
    lanes: int,
    left: list[list[ir.Value]],
    right: list[list[ir.Value]],
    sums: list[ir.Value],
) -> list[ir.Value]:
    """Adds a product to one lane's sums. Each factor is given as the bits in that lane's rows.

    A lane's columns of the left factor are neighbours, so the order of k is not the instruction's.
    That changes nothing, since the right factor's rows are put in the same order.
    """
    width, depth, columns = core.width_of(left[0][0].type), len(left[0]), len(right[0])
    each, in_word = DEPTH_BITS // width // lanes, 32 // width
    share, sums = core.parse_type(f"i{each * width}"), list(sums)
    for first in range(0, depth, each):
        steps = range(first, first + each)
        ks = [lane * depth + x if x < depth else len(right) for lane in range(lanes) for x in steps]
        words = [_packed(b, [row[x] if x < depth else None for x in steps], share) for row in left]
        bands = {band: _vector(b, [words[row] for row in band]) for band in _bands(len(left))}
        for column in range(columns):
            ys = [right[k][column] if k < len(right) else None for k in ks]
            starts = range(0, len(ys), in_word)
            y = _vector(b, [_packed(b, ys[start : start + in_word], I32) for start in starts])
            for band, x in bands.items():
                own = slice(band.start * columns + column, band.stop * columns, columns)
                sums[own] = components(b, _call(b, name, [x, y, _vector(b, sums[own])]))
    return sums
