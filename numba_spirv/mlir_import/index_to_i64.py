"""Computes with i64 in place of `index`, as Python kernels do, so that ranges are analysed."""

from __future__ import annotations

from mlir import ir

from numba_spirv.ir import core
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import I64, INDEX
from numba_spirv.ir.unit import Unit
from numba_spirv.mlir_import.infer_address_spaces import update_signature
from numba_spirv.mlir_import.rewriter import nested_operations


def _retype(b: Builder, value: ir.Value) -> None:
    value.set_type(I64)
    cast = b.op("arith.index_cast", [value], [INDEX])
    value.replace_all_uses_except(cast.results[0], cast)


def _rewrite(b: Builder, op: ir.Operation) -> None:
    b.before(op)
    if op.name in ("arith.index_cast", "arith.index_castui"):
        source, ir_type = op.operands[0], op.results[0].type
        source = b.resize(source, I64) if source.type == INDEX else source
        if source.type == core.I1 and op.name == "arith.index_cast":
            source = b.value("arith.extsi", [source], I64)
        wide = b.resize(source, I64, signed=op.name == "arith.index_cast")
        core.replace(op, b.resize(wide, ir_type))
    elif op.name != "arith.constant":
        for position, operand in enumerate(list(op.operands)):
            if operand.type == INDEX:
                op.operands[position] = b.resize(operand, I64)
        for result in op.results:
            if result.type == INDEX:
                b.after(op)
                _retype(b, result)


def replace_index(unit: Unit) -> None:
    """Operations on memrefs and thread ids keep their `index`, behind casts."""
    b = unit.builder()
    for function in core.functions(unit.module):
        ops = list(nested_operations(function))
        b.loc = function.location
        for block in function.regions[0].blocks:
            b.at_start(block)
            for argument in block.arguments:
                if argument.type == INDEX:
                    _retype(b, argument)
        for op in ops:
            if op.name.startswith(("arith.", "math.", "cf.", "func.", "ub.")):
                if any(value.type == INDEX for value in (*op.operands, *op.results)):
                    _rewrite(b, op)
        update_signature(function)
