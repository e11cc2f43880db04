"""The last step before the passes: refuses what they cannot take, and makes the `gpu.func`s."""

from __future__ import annotations

from mlir import ir

from numba_spirv.abi import Parameter, Role
from numba_spirv.errors import CompileError
from numba_spirv.graphs import reachable
from numba_spirv.ir import cfg, collectives, core, tiles
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import I1, I8
from numba_spirv.ir.markers import EXIT
from numba_spirv.ir.unit import Kernel, Unit
from numba_spirv.mlir_import import dense_constants
from numba_spirv.mlir_import.link import Entry
from numba_spirv.mlir_import.rewriter import nested_operations, refusal
from numba_spirv.passes import inline

_KNOWN = (
    "arith.", "math.", "memref.", "cf.br", "cf.cond_br", "func.call", "func.return", "ub.poison",
    "vector.extract", "vector.from_elements", "builtin.unrealized_conversion_cast",
    "gpu.thread_id", "gpu.block_id", "gpu.block_dim", "gpu.grid_dim", "gpu.global_id",
    "gpu.barrier", "gpu.dynamic_shared_memory", "gpu.subgroup_mma_",
)  # fmt: skip


def _check_type(op: ir.Operation, ir_type: ir.Type) -> None:
    ir_type = ir_type.element_type if isinstance(ir_type, ir.MemRefType) else ir_type
    if not tiles.is_tile(ir_type):
        dense_constants.check_scalar(op, core.element_of(ir_type))


def _check(function: ir.Operation) -> None:
    for op in nested_operations(function):
        if op.name == "llvm.mlir.addressof":
            continue
        if not op.name.startswith(_KNOWN):
            raise refusal(op)
        for result in op.results:
            _check_type(op, result.type)
    for block in function.regions[0].blocks:
        for argument in block.arguments:
            _check_type(function, argument.type)


def _as_kernel(b: Builder, function: ir.Operation) -> Kernel:
    if function.attributes["function_type"].value.results:
        raise CompileError("a kernel cannot return a value", core.source_of(function))
    b.before(function)
    attributes = {name: function.attributes[name] for name in ("sym_name", "function_type")}
    kernel = b.op("gpu.func", regions=1, **attributes, **{"gpu.kernel": ir.UnitAttr.get()})
    for block in list(function.regions[0].blocks):
        block.append_to(kernel.regions[0])
        if (last := core.terminator(block)).name == "func.return":
            b.before(last)
            b.op("gpu.return")
            last.erase()
    function.erase()
    entry, parameters = core.entry_block(kernel), []
    b.at_start(entry)
    for position, argument in enumerate(entry.arguments):
        role = Role.POINTER if isinstance(argument.type, ir.MemRefType) else Role.SCALAR
        parameters.append(Parameter(role, (position,)))
        if argument.type == I1:
            # OpenCL has no arguments of type bool.
            argument.set_type(I8)
            test = b.cmp("ne", argument, 0)
            argument.replace_all_uses_except(test, core.producer(test))
    core.update_signature(kernel)
    return Kernel(kernel, parameters)


def _end_threads(unit: Unit) -> None:
    inline.inline_calls(unit)
    b = unit.builder()
    for kernel in unit.kernels:
        for op in [x for x in core.body_operations(kernel.function) if core.callee_of(x) == EXIT]:
            block = op.block
            cfg.split_before(op)
            b.at_end(block)
            b.op("gpu.return")
        cfg.sort_blocks(kernel.function)


def make_kernels(unit: Unit, entries: list[Entry]) -> None:
    functions = {core.symbol_of(function): function for function in core.functions(unit.module)}
    callees = {}
    for name, function in functions.items():
        _check(function)
        callees[name] = set(map(core.callee_of, core.body_operations(function)))
    for entry in entries:
        called = reachable([entry.name], lambda name: callees.get(name, ()))
        kernel = _as_kernel(unit.builder(), functions[entry.name])
        kernel.sub_group_size = entry.sub_group_size
        kernel.uses_warps = any(map(collectives.names_warp_operation, called))
        if kernel.uses_warps and entry.sub_group_size not in unit.target.sub_group_sizes:
            reason = f"{unit.target.name} has no sub-groups of {entry.sub_group_size}"
            raise CompileError(reason, core.source_of(kernel.function))
        unit.kernels.append(kernel)
    if EXIT in core.symbols(unit.module):
        _end_threads(unit)
