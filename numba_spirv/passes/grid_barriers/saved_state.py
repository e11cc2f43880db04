"""Lays out and accesses the memory in which a grid waits between two phases. See `GridState`."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from mlir import ir

from numba_spirv.abi import STATE_UNIT, GridState, Parameter, Role, SourceLine, StatePart
from numba_spirv.ir import core, llvm, threads
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import I1, I8, I64
from numba_spirv.ir.memrefs import Space
from numba_spirv.ir.unit import Kernel, Unit

_WORD = 8


def _round_up(number: int, unit: int) -> int:
    return number + -number % unit


class SavedState:
    """Gives each thing that is saved its room at first use. It is made in the entry block."""

    def __init__(self, unit: Unit, kernel: Kernel, b: Builder, record_bytes: int) -> None:
        """A block's record needs no more than `record_bytes`."""
        self.unit, self.kernel, self.b = unit, kernel, b
        self.record_bytes = _round_up(record_bytes, STATE_UNIT)
        self.shared_bytes, self.keeps_dynamic_shared = 0, False
        self._offsets: dict[Hashable, int] = {}
        self._used = dict.fromkeys((StatePart.RECORDS, StatePart.THREADS), 0)
        self.phase = kernel.argument(Parameter(Role.PHASE), I64)
        self.block, blocks = self._place_in_grid()
        self.thread = b.add(b.mul(self.block, threads.thread_count(b)), threads.thread_number(b))
        self._row = self._in_units(b.mul(blocks, threads.thread_count(b)))

    def _in_units(self, number: ir.Value) -> ir.Value:
        return self.b.and_(self.b.add(number, STATE_UNIT - 1), -STATE_UNIT)

    def _place_in_grid(self) -> tuple[ir.Value, ir.Value]:
        """The block's number, and the count of blocks."""
        b = self.b
        number, count = b.const(0), b.const(1)
        for axis in (2, 1, 0):
            place, extent = b.gpu_index("block_id", axis), b.gpu_index("grid_dim", axis)
            if self.unit.facts.in_pieces:
                place = b.add(place, self._number(Role.FIRST_BLOCK, axis))
                extent = self._number(Role.GRID_DIM, axis)
            number, count = b.add(b.mul(number, extent), place), b.mul(count, extent)
        return number, count

    def _number(self, role: Role, axis: int = 0) -> ir.Value:
        return self.kernel.argument(Parameter(role, axis=axis), I64)

    def part(self, part: StatePart) -> ir.Value:
        parameter = Parameter(Role.GRID_STATE, axis=part)
        return self.kernel.argument(parameter, llvm.pointer_type(Space.GLOBAL))

    def layout(self, where: SourceLine, most_phases: int | None) -> GridState:
        sizes = self.record_bytes, self._used[StatePart.THREADS], self.shared_bytes
        return GridState(where, most_phases, *sizes, self.keeps_dynamic_shared)

    def _offset(self, part: StatePart, key: Hashable, size: int) -> int:
        if (part, key) not in self._offsets:
            self._offsets[part, key] = self._used[part]
            self._used[part] += size
        return self._offsets[part, key]

    def _stored(self, ir_type: ir.Type) -> ir.Type:
        is_bool = core.element_of(ir_type) == I1
        return core.shaped_like(ir_type, I8) if is_bool else self.unit.stored(ir_type)

    def _of_thread(self, key: Hashable, element: ir.Type, count: int = 1) -> ir.Value:
        """Neighbouring threads lie side by side, so the next element is a row further."""
        b = self.b
        offset = self._offset(StatePart.THREADS, key, count * core.byte_size(element))
        start = llvm.advance(b, self.part(StatePart.THREADS), b.mul(self._row, offset))
        return llvm.advance(b, start, self.thread, element)

    def _of_block(self, key: Hashable, element: ir.Type, part: StatePart) -> ir.Value:
        b = self.b
        offset = self._offset(StatePart.RECORDS, key, _round_up(core.byte_size(element), _WORD))
        return llvm.advance(b, self.part(part), b.add(b.mul(self.block, self.record_bytes), offset))

    def save(self, key: Hashable, value: ir.Value, for_block: bool) -> None:
        b, stored = self.b, self._stored(value.type)
        convert = b.bitcast if core.is_float(value.type) else b.resize
        if for_block:
            place = self._of_block(key, stored, StatePart.RECORDS)
        else:
            place = self._of_thread(key, stored)
        llvm.store(b, convert(value, stored), place, core.byte_size(core.element_of(stored)))

    def restore(self, key: Hashable, ir_type: ir.Type, for_block: bool) -> ir.Value:
        b, stored = self.b, self._stored(ir_type)
        convert = b.bitcast if core.is_float(ir_type) else b.resize
        if for_block:
            place = self._of_block(key, stored, StatePart.EARLIER_RECORDS)
        else:
            place = self._of_thread(key, stored)
        bits = llvm.load(b, place, stored, core.byte_size(core.element_of(stored)))
        return convert(bits, ir_type)

    def _copy(self, own: ir.Value, saved: ir.Value, element: ir.Type, saving: bool) -> None:
        source, target = (own, saved) if saving else (saved, own)
        llvm.store(self.b, llvm.load(self.b, source, element), target)

    def copy_local_array(self, array: ir.Value, saving: bool) -> None:
        b, (count, element) = self.b, llvm.layout_of(array.owner.operation)
        first = self._of_thread(array, element, count)
        with b.for_range(b.const(count)) as index:
            saved = llvm.advance(b, first, b.mul(index, self._row), element)
            self._copy(llvm.advance(b, array, index, element), saved, element, saving)

    def shared_copier(self, arrays: list[ir.Value]) -> Callable[[ir.Value, ir.Value, bool], None]:
        """A function of a thread's rank, the count of the threads that copy, and the direction."""
        b, variables = self.b, ir.SymbolTable(self.unit.module)
        spans = []
        # The dynamic array, which is an argument, comes last.
        for array in sorted(arrays, key=lambda array: core.producer(array) is None):
            if (op := core.producer(array)) is None:
                self.keeps_dynamic_shared = True
                nbytes = self._number(Role.DYNAMIC_SHARED_BYTES)
                spans.append((array, self.shared_bytes, nbytes, I8))
                continue
            variable = variables[op.attributes["global_name"].value].operation
            count, element = llvm.layout_of(variable)
            spans.append((array, self.shared_bytes, b.const(count), element))
            self.shared_bytes += _round_up(llvm.bytes_in(variable), _WORD)
        size = b.const(self.shared_bytes)
        if self.keeps_dynamic_shared:
            size = b.add(size, self._in_units(spans[-1][2]))
        start = llvm.advance(b, self.part(StatePart.SHARED), b.mul(self.block, size))

        def copy(rank: ir.Value, copiers: ir.Value, saving: bool) -> None:
            for array, offset, count, element in spans:
                first = llvm.advance(b, start, b.const(offset))
                turns = b.arith("divui", b.add(count, b.sub(copiers, 1)), copiers)
                with b.for_range(turns) as turn:
                    index = b.add(b.mul(turn, copiers), rank)
                    with b.when(b.cmp("slt", index, count)):
                        ends = (llvm.advance(b, x, index, element) for x in (array, first))
                        self._copy(next(ends), next(ends), element, saving)

        return copy
