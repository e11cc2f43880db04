"""Computes in float32 what gives the very same result there, as `x > 0` and `a[i] = x / 2` do.

LLVM does this for scalars, but the driver hides the casts of vectors from it.
"""

from __future__ import annotations

from mlir import ir

from numba_spirv.analysis.single_precision import Demoted, is_double, outcome_of
from numba_spirv.ir import cfg, core
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import F32, F64
from numba_spirv.ir.unit import Unit


def _in_single(b: Builder, op: ir.Operation, singles: dict[ir.Value, ir.Value]) -> ir.Value:
    """The result of a copy of `op` that has float32 wherever it has float64."""
    b.before(op)
    result = op.results[0]
    ir_type = F32 if result.type == F64 else result.type
    operands = [singles.get(operand, operand) for operand in op.operands]
    if op.name == "arith.constant":
        return b.const(op.attributes["value"].value, F32)
    if op.name in ("arith.extf", "arith.truncf"):
        return b.convert_float(operands[0], ir_type)
    copy = b.clone(op, operands).results[0]
    copy.set_type(ir_type)
    return copy


def _is_scalar_arithmetic(op: ir.Operation) -> bool:
    is_arithmetic = op.name.startswith(("arith.", "math.")) and op.name != "arith.bitcast"
    return is_arithmetic and F64 in [value.type for value in (*op.operands, *op.results)]


def _narrow(b: Builder, function: ir.Operation) -> bool:
    """Returns whether it added anything. It leaves each value in both widths."""
    known: dict[ir.Value, Demoted] = {}
    singles: dict[ir.Value, ir.Value] = {}
    ops = [op for block in cfg.ordered_blocks(function) for op in core.operations(block)]
    for op in filter(_is_scalar_arithmetic, ops):
        doubles = list(filter(is_double, op.operands))
        if not all(double in known for double in doubles):
            continue
        outcome = outcome_of(op, max(map(known.__getitem__, doubles), default=Demoted.EQUAL))
        if outcome is None:
            continue
        single = _in_single(b, op, singles)
        if is_double(op.results[0]):
            known[op.results[0]], singles[op.results[0]] = outcome, single
        else:
            core.replace(op, single)
    return bool(singles)


def narrow_floats(unit: Unit) -> None:
    b = unit.builder()
    changed = [_narrow(b, function) for function in core.functions(unit.module)]
    if any(changed):
        core.run_passes(unit.module, core.CANONICALIZE)
