"""The last steps in MLIR: settles the kernels' arguments, and converts to LLVM IR."""

from __future__ import annotations

from mlir import ir
from mlir._mlir_libs._mlirDialectsLLVM import translate_module_to_llvmir

from numba_spirv.errors import CompileError
from numba_spirv.ir import cfg, core
from numba_spirv.ir.unit import Kernel, Unit

_CONVERSION = (
    "convert-cf-to-llvm,gpu.module(convert-gpu-to-llvm-spv{use-64bit-index=true}),"
    "convert-to-llvm,reconcile-unrealized-casts"
)
# Without this, the binary forbids the driver to fuse a product and a sum, which CUDA does.
_ALLOW_CONTRACTION = "\n!opencl.enable.FP_CONTRACT = !{}\n"
_AS_OPENCL_C = "!opencl.ocl.version = !{!1000000000}\n!1000000000 = !{i32 2, i32 0}\n"


def drop_unused_arguments(unit: Unit) -> None:
    for kernel in unit.kernels:
        block = core.entry_block(kernel.function)
        for index in reversed(range(len(kernel.parameters))):
            if not core.is_used(block.arguments[index]):
                block.erase_argument(index)
                del kernel.parameters[index]
        core.update_signature(kernel.function)


def _refuse_unconverted(module: ir.Operation) -> None:
    """The translation would crash on them."""
    left: list[ir.Operation] = []

    def visit(op: ir.Operation) -> ir.WalkResult:
        if op.name.startswith("llvm.") or op.name == "builtin.module":
            return ir.WalkResult.ADVANCE
        left.append(op)
        return ir.WalkResult.ADVANCE

    module.walk(visit)
    if left:
        # A cast is only what another operation left behind.
        op = min(left, key=lambda op: op.name == "builtin.unrealized_conversion_cast")
        raise CompileError(f"{op.name} cannot be compiled to SPIR-V", core.source_of(op))


def _describe(function: ir.Operation, kernel: Kernel) -> None:
    """Add the attributes that the conversion would drop from a `gpu.func`."""
    if lanes := kernel.sub_group_size if kernel.uses_warps else kernel.lanes_hint:
        function.attributes["intel_reqd_sub_group_size"] = ir.IntegerAttr.get(core.I32, lanes)
    if kernel.vector_hint is not None:
        hint = core.parse_attribute(f"#llvm.vec_type_hint<hint = {kernel.vector_hint}>")
        function.attributes["vec_type_hint"] = hint


def translate(unit: Unit) -> str:
    """The module as LLVM IR. It uses up the unit's functions."""
    for function in core.functions(unit.module):
        # SPIR-V wants each block after those that dominate it.
        cfg.sort_blocks(function)
        if function.name == "func.func":
            function.attributes["llvm.linkage"] = core.parse_attribute("#llvm.linkage<internal>")
    kernels = {core.symbol_of(kernel.function): kernel for kernel in unit.kernels}
    core.run_passes(unit.outer.operation, _CONVERSION)
    module = ir.Module.create(core.UNKNOWN)
    for op in core.operations(unit.module.regions[0].blocks[0]):
        if op.name == "llvm.func" and core.symbol_of(op) in kernels:
            _describe(op, kernels[core.symbol_of(op)])
        if "gpu.kernel" in op.attributes:
            del op.attributes["gpu.kernel"]
        module.body.append(op)
    _refuse_unconverted(module.operation)
    module.operation.verify()
    text = translate_module_to_llvmir(module.operation) + _ALLOW_CONTRACTION
    return text + _AS_OPENCL_C if unit.as_opencl_c else text
