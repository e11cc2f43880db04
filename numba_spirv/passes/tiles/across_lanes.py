"""Tiles on GPUs, where each thread holds some elements.

A warp is cut into groups of lanes, which for matrix units are its sub-groups. Each group holds a
band of a tile's rows, and each of its lanes some neighbouring columns. But each group holds all
rows of a right factor, so that no product needs anything from another group.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mlir import ir

from numba_spirv.ir import core, descriptors, memrefs, opencl
from numba_spirv.ir.core import I32, I64
from numba_spirv.ir.descriptors import Descriptor
from numba_spirv.ir.tiles import Tile
from numba_spirv.ir.unit import Kernel, Unit
from numba_spirv.passes.tiles import dpas, elements
from numba_spirv.passes.tiles.elements import narrowed, read, widened, write
from numba_spirv.passes.tiles.form import Form, Held


class AcrossLanes(Form):
    """For `groups` groups of `lanes` each. With `has_units`, those are the kernel's sub-groups."""

    def __init__(
        self, unit: Unit, kernel: Kernel, lanes: int, groups: int, has_units: bool
    ) -> None:
        super().__init__(unit, kernel)
        self.lanes, self.groups, self.has_units = lanes, groups, has_units
        self.before(core.operations(core.entry_block(kernel.function))[0])
        # The masks give the analysis of ranges its bounds.
        own = self.resize(opencl.call(self, "get_sub_group_local_id", [], I32), I64)
        self.lane = self.and_(own, lanes - 1)
        self.first_lane = self.const(0) if has_units else self.and_(own, -lanes)
        if has_units:
            group = self.resize(opencl.call(self, "get_sub_group_id", [], I32), I64)
        else:
            group = self.arith("divui", own, lanes)
        self.group = self.and_(group, groups - 1)

    def _own_shape(self, held: Held) -> tuple[int, int]:
        """If the lanes do not divide the columns, the last lanes' lie beyond the tile."""
        rows, columns = held.tile[:2]
        return rows if held.is_right else rows // self.groups, -(-columns // self.lanes)

    def _count(self, held: Held) -> int:
        rows, columns = self._own_shape(held)
        return rows * columns

    def _values(self, held: Held) -> list[ir.Value]:
        return [read(self, held.memory, x, held.tile.element) for x in range(self._count(held))]

    def _wide_values(self, held: Held) -> list[ir.Value]:
        return [widened(self, value, held.tile) for value in self._values(held)]

    def _assign(self, held: Held, values: Sequence[ir.Value]) -> None:
        for index, value in enumerate(values):
            write(self, held.memory, index, value)

    def reserve(self, tile: Tile, is_right: bool) -> Held:
        held = Held(tile, None, is_right)
        return held._replace(memory=self.private_array(self._count(held), tile.element))

    def copy(self, result: Held, source: Held) -> None:
        self._assign(result, self._values(source))

    def full(self, result: Held, value: ir.Value) -> None:
        self._assign(result, [value] * self._count(result))

    def elementwise(self, result: Held, function: str, operands: Sequence[Held]) -> None:
        given = zip(*map(self._wide_values, operands))
        computed = (elements.apply(self, function, values) for values in given)
        self._assign(result, [narrowed(self, value, result.tile) for value in computed])

    def _own_view(self, held: Held, view: Descriptor) -> Descriptor:
        """The part of the view that starts at this thread's first element."""
        rows, columns = self._own_shape(held)
        corner = [self.mul(self.group, 0 if held.is_right else rows), self.mul(self.lane, columns)]
        sizes = (self.arith("minsi", *pair) for pair in zip(view.sizes, held.tile[:2]))
        left = list(map(self.sub, sizes, corner))
        return view._replace(offset=view.offset_of(self, corner), sizes=left)

    def _elements(self, held: Held, own: Descriptor) -> Iterator[tuple[int, ir.Value, ir.Value]]:
        """Each element's place in the private array, its offset, and whether it is in the view."""
        rows, columns = self._own_shape(held)
        for row in range(rows):
            start = own.offset_of(self, [self.const(row)])
            is_row_inside = self.cmp("sgt", own.sizes[0], row)
            for column in range(columns):
                offset = self.add(start, self.mul(column, own.strides[1]))
                is_inside = self.and_(is_row_inside, self.cmp("sgt", own.sizes[1], column))
                yield row * columns + column, offset, is_inside

    def _needs_no_tests(self, held: Held, view: Descriptor) -> ir.Value:
        return self.and_(self.covers(view, held.tile), held.tile.columns % self.lanes == 0)

    def load(self, result: Held, view: Descriptor) -> None:
        element, own = result.tile.element, self._own_view(result, view)

        def fetch(offset: ir.Value) -> ir.Value:
            return memrefs.load(self, descriptors.element_at(self, view.base, offset, element))

        def inside() -> None:
            self._assign(result, [fetch(offset) for _, offset, _ in self._elements(result, own)])

        def at_an_edge() -> None:
            zero = self.zero(element)
            self.full(result, zero)
            with self.when(self.all([self.cmp("sgt", size, 0) for size in own.sizes])):
                for index, offset, is_inside in self._elements(result, own):
                    found = fetch(self.select(is_inside, offset, own.offset))
                    write(self, result.memory, index, self.select(is_inside, found, zero))

        self.either(self._needs_no_tests(result, view), inside, at_an_edge)

    def store(self, source: Held, view: Descriptor) -> None:
        element, own = source.tile.element, self._own_view(source, view)

        def put(index: int, offset: ir.Value) -> None:
            value = read(self, source.memory, index, element)
            memrefs.store(self, value, descriptors.element_at(self, view.base, offset, element))

        def inside() -> None:
            for index, offset, _ in self._elements(source, own):
                put(index, offset)

        def at_an_edge() -> None:
            for index, offset, is_inside in self._elements(source, own):
                with self.when(is_inside):
                    put(index, offset)

        with self.when(self.cmp("eq", self.group if source.is_right else 0, 0)):
            self.either(self._needs_no_tests(source, view), inside, at_an_edge)

    def _shuffle(self, value: ir.Value, lane: ir.Value) -> ir.Value:
        bits = self.bitcast(value, core.bits_type(value.type))
        source = self.resize(self.add(self.first_lane, lane), I32)
        moved = opencl.call(self, "sub_group_shuffle", [bits, source], unsigned=True)
        return self.bitcast(moved, value.type)

    def _ordinary_product(self, left: Held, right: Held, sums: list[ir.Value]) -> list[ir.Value]:
        """Each lane in turn hands its columns of the left factor to the others."""
        (rows, depth), columns = self._own_shape(left), self._own_shape(right)[1]
        own, last = self._wide_values(left), left.tile.columns - 1

        def add_products(lane: ir.Value, sums: list[ir.Value]) -> list[ir.Value]:
            for step in range(depth):
                k = self.add(self.mul(lane, depth), step)
                start = self.mul(self.arith("minsi", k, last), columns)
                places = (self.add(start, column) for column in range(columns))
                found = (read(self, right.memory, x, right.tile.element) for x in places)
                ys = [widened(self, y, right.tile) for y in found]
                for row in range(rows):
                    x = self._shuffle(own[row * depth + step], lane)
                    for at, y in enumerate(ys, row * columns):
                        more = elements.multiply_add(self, x, y, sums[at])
                        is_padded = left.tile.columns % self.lanes
                        sums[at] = (
                            self.select(self.cmp("sle", k, last), more, sums[at])
                            if is_padded
                            else more
                        )
            return sums

        return self.fold_range(self.lanes, sums, add_products)

    def _bits(self, held: Held) -> list[list[ir.Value]]:
        """This thread's elements as integers, row by row."""
        columns = self._own_shape(held)[1]
        bits = [self.bitcast(x, core.bits_type(x.type)) for x in self._values(held)]
        return [bits[first : first + columns] for first in range(0, len(bits), columns)]

    def mma(self, result: Held, left: Held, right: Held, total: Held) -> None:
        sums = self._wide_values(total)
        if self.has_units and dpas.can_multiply(left.tile):
            xs, depth = self._bits(left), self._own_shape(left)[1]
            if left.tile.columns % self.lanes:
                ks = (self.add(self.mul(self.lane, depth), step) for step in range(depth))
                inside = [self.cmp("slt", k, left.tile.columns) for k in ks]
                xs = [[self.select(test, x, 0) for test, x in zip(inside, row)] for row in xs]
            name = dpas.name_for(left.tile, right.tile)
            sums = dpas.multiply(self, name, self.lanes, xs, self._bits(right), sums)
        else:
            sums = self._ordinary_product(left, right, sums)
        self._assign(result, [narrowed(self, value, result.tile) for value in sums])
