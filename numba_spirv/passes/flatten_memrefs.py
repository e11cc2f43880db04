"""Replaces every view by arithmetic on offsets.

Each memref becomes a `Descriptor`, also through block arguments, selects and calls. What is left
of the memref dialect is one `memref.reinterpret_cast` of a base pointer for each access.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from mlir import ir

from numba_spirv.abi import Parameter, Role
from numba_spirv.errors import CompileError
from numba_spirv.ir import cfg, core, descriptors, llvm, memrefs, tiles
from numba_spirv.ir.core import DYNAMIC, I8, I64, INDEX
from numba_spirv.ir.descriptors import Descriptor, field_types
from numba_spirv.ir.memrefs import Space
from numba_spirv.ir.rewrite import RuleTable, ValueSplitter
from numba_spirv.ir.unit import Kernel, Unit

Rule = Callable[["Flattener", ir.Operation], "Descriptor | None"]
#: By operation name. A rule returns the descriptor of the operation's one result, or else does
#: all that is needed itself.
RULES: RuleTable[Rule] = RuleTable()
rule = RULES.rule


def _has_memref(values: Iterable[ir.Value]) -> bool:
    return any(isinstance(value.type, ir.MemRefType) for value in values)


class Flattener(ValueSplitter):
    """Flattens one function."""

    def __init__(self, unit: Unit, function: ir.Operation) -> None:
        super().__init__(unit)
        self.owner = function
        self.kernel = unit.kernel_of(function)
        self.described: dict[ir.Value, Descriptor] = {}

    def __getitem__(self, ref: ir.Value) -> Descriptor:
        return self.described[ref]

    def splits(self, ir_type: ir.Type) -> bool:
        return isinstance(ir_type, ir.MemRefType)

    def field_types(self, ir_type: ir.Type) -> list[ir.Type]:
        return field_types(ir_type)

    def fields_of(self, value: ir.Value) -> Iterable[ir.Value]:
        return self[value].fields()

    def take_fields(self, value: ir.Value, source: Iterator[ir.Value]) -> None:
        self.described[value] = Descriptor.take(source, value.type.rank)

    def numbers(self, static: Iterable[int], dynamic: Iterator[ir.Value]) -> list[ir.Value]:
        """The values of a list that is partly an attribute or a type, and partly operands."""
        return [self.resize(next(dynamic), I64) if n == DYNAMIC else self.const(n) for n in static]

    def answer(
        self, op: ir.Operation, results: Sequence[ir.Value], numbers: Sequence[ir.Value]
    ) -> None:
        """Replace the `index` results of a query."""
        for result, number in zip(results, numbers):
            if core.is_used(result):
                result.replace_all_uses_with(self.resize(number, INDEX))
        self.obsolete.append(op)

    def hidden_argument(self, op: ir.Operation, parameter: Parameter, ir_type: ir.Type) -> ir.Value:
        if self.kernel is None:
            raise CompileError(f"only a kernel can use this {op.name}", core.source_of(op))
        return self.kernel.argument(parameter, ir_type)

    def _receive(self, kernel: Kernel, block: ir.Block) -> None:
        # The old arguments stay until the end, so they need places in the list.
        meanings, old = kernel.parameters, list(block.arguments)
        kernel.parameters = [Parameter(Role.SCALAR, (-1,))] * len(old)
        self.obsolete_arguments.append((block, len(old)))
        for argument, meaning in zip(old, meanings):
            ir_type = argument.type
            if isinstance(ir_type, ir.MemRefType):
                self.described[argument] = descriptors.receive_array(self, kernel, meaning, ir_type)
                continue
            value = kernel.argument(meaning, self.unit.stored(ir_type))
            value = (
                self.resize(value, ir_type) if ir_type == INDEX else self.bitcast(value, ir_type)
            )
            argument.replace_all_uses_with(value)

    def run(self) -> None:
        blocks = cfg.sort_blocks(self.owner)
        bodies = [core.operations(block) for block in blocks]
        first_arguments = len(blocks[0].arguments)
        self.loc = self.owner.location
        self.at_start(blocks[0])
        for block in blocks:
            if self.kernel is not None and block is blocks[0]:
                self._receive(self.kernel, block)
            else:
                self.split_arguments(block, self.loc)
        for body in bodies:
            for op in body:
                self._flatten(op)
        self.erase_obsolete()
        if self.kernel is not None:
            del self.kernel.parameters[:first_arguments]
        core.update_signature(self.owner)

    def _flatten(self, op: ir.Operation) -> None:
        name = op.name
        if name.startswith(("arith.", "math.")) and name != "arith.select":
            return
        if _has_memref(op.operands) or _has_memref(op.results):
            if name not in RULES:
                raise CompileError(f"{name} cannot be compiled to SPIR-V", core.source_of(op))
            self.before(op)
            descriptor = RULES[name](self, op)
            if descriptor is not None:
                self.described[op.results[0]] = descriptor
                self.obsolete.append(op)


def flatten_memrefs(unit: Unit) -> None:
    for function in core.functions(unit.module):
        Flattener(unit, function).run()
    b = unit.builder()
    for op in core.operations(unit.module.regions[0].blocks[0]):
        if op.name == "memref.global":
            name, ir_type = core.symbol_of(op), op.attributes["type"].value
            initial = dict(op.attributes).get("initial_value")
            op.erase()
            if name not in unit.externals:
                initial = None if isinstance(initial, ir.UnitAttr) else initial
                llvm.define_global(unit, b, name, ir_type, initial)


def _placement(f: Flattener, op: ir.Operation) -> list[list[ir.Value]]:
    """The offsets, sizes and strides that an operation is given."""
    dynamic = iter(list(op.operands)[1:])
    groups = ("static_offsets", "static_sizes", "static_strides")
    return [f.numbers(op.attributes[group], dynamic) for group in groups]


@rule("memref.subview")
def _subview(f: Flattener, op: ir.Operation) -> Descriptor:
    source, wanted = f[op.operands[0]], op.results[0].type.shape
    starts, all_sizes, steps = _placement(f, op)
    sizes: list[ir.Value] = []
    strides = []
    for axis, static in enumerate(op.attributes["static_sizes"]):
        # The axes that the result lacks have size 1. Which of several is dropped moves nothing.
        next_axis = len(sizes)
        if next_axis < len(wanted) and wanted[next_axis] == static:
            sizes.append(all_sizes[axis])
            strides.append(f.mul(source.strides[axis], steps[axis]))
    return Descriptor(source.base, source.offset_of(f, starts), sizes, strides)


@rule("memref.reinterpret_cast")
def _reinterpret(f: Flattener, op: ir.Operation) -> Descriptor:
    (offset,), sizes, strides = _placement(f, op)
    return Descriptor(f[op.operands[0]].base, offset, sizes, strides)


@rule("memref.view")
def _view(f: Flattener, op: ir.Operation) -> Descriptor:
    buffer, shift, *dynamic = op.operands
    # The shift need not be a whole number of elements, so it goes into the pointer.
    base = llvm.advance(f, f[buffer].base, f[buffer].offset_of(f, [shift]))
    return Descriptor.contiguous(f, base, f.numbers(op.results[0].type.shape, iter(dynamic)))


def _groups(op: ir.Operation) -> list[list[int]]:
    return [core.integers_of(group) for group in op.attributes["reassociation"]]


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


def _is_byte_buffer(ir_type: ir.Type) -> bool:
    if not isinstance(ir_type, ir.MemRefType):
        return False
    return ir_type.shape == [DYNAMIC] and ir_type.element_type == I8


@rule("builtin.unrealized_conversion_cast")
def _as_bytes(f: Flattener, op: ir.Operation) -> Descriptor:
    source = op.operands[0]
    is_one_element = source in f.described and source.type.rank == 0
    if not (is_one_element and _is_byte_buffer(op.results[0].type)):
        raise CompileError(f"this {op.name} cannot be compiled to SPIR-V", core.source_of(op))
    return Descriptor.contiguous(f, f[source].base, [f.const(0)])


@rule("memref.cast", "memref.assume_alignment")
def _same(f: Flattener, op: ir.Operation) -> Descriptor:
    return f[op.operands[0]]


@rule("memref.memory_space_cast")
def _change_space(f: Flattener, op: ir.Operation) -> Descriptor:
    source, ir_type = f[op.operands[0]], field_types(op.results[0].type)[0]
    if source.base.type == ir_type:
        return source
    return source._replace(base=f.value("llvm.addrspacecast", [source.base], ir_type))


@rule("arith.select")
def _select(f: Flattener, op: ir.Operation) -> Descriptor:
    condition, yes, no = op.operands
    chosen = (f.select(condition, x, y) for x, y in zip(f[yes].fields(), f[no].fields()))
    return Descriptor.take(chosen, yes.type.rank)


@rule("ub.poison")
def _nowhere(f: Flattener, op: ir.Operation) -> Descriptor:
    ir_type = op.results[0].type
    null = f.value("llvm.mlir.zero", [], field_types(ir_type)[0])
    return Descriptor.contiguous(f, null, [f.const(0)] * ir_type.rank)


def _static_sizes(f: Flattener, op: ir.Operation) -> list[ir.Value]:
    shape = op.results[0].type.shape
    if DYNAMIC in shape:
        raise CompileError(f"the shape of a {op.name} must be static", core.source_of(op))
    return [f.const(extent) for extent in shape]


@rule("memref.alloca")
def _private(f: Flattener, op: ir.Operation) -> Descriptor:
    sizes = _static_sizes(f, op)
    return Descriptor.contiguous(
        f, llvm.private_array(f.unit, f, f.owner, op.results[0].type), sizes
    )


@rule("memref.get_global")
def _global(f: Flattener, op: ir.Operation) -> Descriptor:
    name, space = op.attributes["name"].value, memrefs.space_of(op.results[0].type)
    if name in f.unit.externals:
        base = f.hidden_argument(op, f.unit.externals[name], llvm.pointer_type(space))
    else:
        base = llvm.address_of(f, name, space)
    return Descriptor.contiguous(f, base, _static_sizes(f, op))


@rule("gpu.dynamic_shared_memory")
def _dynamic_shared(f: Flattener, op: ir.Operation) -> Descriptor:
    pointer = llvm.pointer_type(Space.SHARED)
    base = f.hidden_argument(op, Parameter(Role.DYNAMIC_SHARED), pointer)
    size = f.hidden_argument(op, Parameter(Role.DYNAMIC_SHARED_BYTES), I64)
    return Descriptor.contiguous(f, base, [size])


@rule("memref.dim")
def _dim(f: Flattener, op: ir.Operation) -> None:
    sizes, axis = f[op.operands[0]].sizes, f.resize(op.operands[1], I64)
    known = core.constant_of(axis)
    size = sizes[known or 0]
    if known is None:
        for position, other in enumerate(sizes):
            size = f.select(f.cmp("eq", axis, position), other, size)
    f.answer(op, op.results, [size])


@rule("memref.extract_strided_metadata")
def _metadata(f: Flattener, op: ir.Operation) -> None:
    source, (base, *numbers) = f[op.operands[0]], op.results
    f.described[base] = Descriptor.contiguous(f, source.base, [])
    f.answer(op, numbers, source.fields()[1:])


@rule("memref.extract_aligned_pointer_as_index")
def _address(f: Flattener, op: ir.Operation) -> None:
    f.answer(op, op.results, [f.value("llvm.ptrtoint", [f[op.operands[0]].base], I64)])


@rule("memref.load", "memref.store", "memref.atomic_rmw", "memref.generic_atomic_rmw")
def _access(f: Flattener, op: ir.Operation) -> None:
    operands = list(op.operands)
    at = int(op.name in ("memref.store", "memref.atomic_rmw"))
    ref, position = operands[at], operands[at + 1 :]
    offset = f[ref].offset_of(f, position)
    element = descriptors.element_at(f, f[ref].base, offset, ref.type.element_type)
    attributes = {"kind": op.attributes["kind"]} if op.name == "memref.atomic_rmw" else {}
    ir_types = [result.type for result in op.results]
    new = f.op(op.name, [*operands[:at], element], ir_types, regions=len(op.regions), **attributes)
    for region, new_region in zip(op.regions, new.regions):
        region.blocks[0].append_to(new_region)
    core.replace(op, *new.results)


@rule(tiles.LOAD, tiles.STORE)
def _tile_access(f: Flattener, op: ir.Operation) -> None:
    tiles.flatten_access(f, op, f[op.operands[op.name == tiles.STORE]])


@rule("cf.br", "cf.cond_br")
def _branch(f: Flattener, op: ir.Operation) -> None:
    f.pass_fields(op)


@rule("func.call")
def _call(f: Flattener, op: ir.Operation) -> None:
    core.replace(
        op, *f.call(core.callee_of(op), f.fields(op.operands), [x.type for x in op.results])
    )
