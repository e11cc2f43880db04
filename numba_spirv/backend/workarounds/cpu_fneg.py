"""Keeps LLVM's `fneg` out of kernels with barriers.

Intel's OpenCL CPU driver 2026.2 takes its result to be the same in all threads, so after a barrier
each thread holds another's value. It does that to OpenCL C too. Its optimiser makes `fneg` of
`x * -1.0` and `-0.0 - x`, and hoists it across barriers. So a negation becomes a flip of the sign
bit, and the driver is never shown that a factor is a negative constant.
"""

from __future__ import annotations

import math

from mlir import ir

from numba_spirv.analysis.value_flow import choices_in, receivers_in
from numba_spirv.graphs import reachable
from numba_spirv.ir import collectives, core
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.llvm import pointer_space
from numba_spirv.ir.memrefs import Space
from numba_spirv.ir.opaque import opaque_zero
from numba_spirv.ir.unit import Unit

#: They make a negative number only of another.
_KEEPING_SIGNS = (
    "arith.addf", "arith.mulf", "arith.divf", "arith.extf", "arith.truncf", "arith.uitofp",
    "arith.select",
)  # fmt: skip


def _reads_known_memory(op: ir.Operation) -> bool:
    spaces = Space.PRIVATE, Space.CONSTANT, Space.GENERIC
    return op.name == "llvm.load" and pointer_space(op.operands[0]) in spaces


def _foldable(function: ir.Operation, ops: list[ir.Operation]) -> set[ir.Value]:
    """The values that are constants on some path, once calls are inlined and loops unrolled."""
    receivers = receivers_in(function)
    sources = (op for op in ops if op.name == "arith.constant" or _reads_known_memory(op))
    waiting = [op.results[0] for op in sources]
    if function.name == "func.func":
        waiting += core.entry_block(function).arguments
    found: set[ir.Value] = set()
    while waiting:
        if (value := waiting.pop()) not in found:
            found.add(value)
            waiting += receivers[value]
            for user in (use.owner.operation for use in value.uses):
                if user.name == "arith.select" or found.issuperset(user.operands):
                    waiting += user.results
    return found


def _only_passes_on(op: ir.Operation) -> bool:
    """Whether no negation can come of its float operands, unless of a later use of them."""
    if op.name == "llvm.store":
        # What is loaded from there is hidden anew.
        return pointer_space(op.operands[1]) == Space.PRIVATE
    return op.name in ("arith.addf", "arith.select", "cf.br", "cf.cond_br")


def _exposed(function: ir.Operation, ops: list[ir.Operation]) -> set[ir.Value]:
    """The values that are more than summed up. Hiding the sums of a register tile makes it slow."""
    choices = choices_in(function)

    def sources(value: ir.Value) -> list[ir.Value]:
        op = core.producer(value)
        return list(op.operands) if op is not None and op.name == "arith.addf" else choices(value)

    used = (x for op in ops if not _only_passes_on(op) for x in op.operands)
    return reachable((x for x in used if core.is_float(x.type)), sources)


def _may_be_negative_constant(op: ir.Operation, foldable: set[ir.Value]) -> bool:
    if op.name == "arith.constant":
        given = op.attributes["value"]
        lanes = (
            core.elements_of(given) if isinstance(op.results[0].type, ir.VectorType) else [given]
        )
        return any(math.copysign(1, lane.value) < 0 for lane in lanes)
    # A test for equality also makes a constant of an integer.
    return op.name == "arith.sitofp" or (
        op.results[0] in foldable and op.name not in _KEEPING_SIGNS
    )


def _zero_bits(b: Builder, zero: ir.Value, ir_type: ir.Type) -> ir.Value:
    """`zero` as the bits of a float or vector type."""
    bits = core.bits_type(ir_type)
    scalar = b.resize(zero, core.element_of(bits), signed=False)
    return scalar if scalar.type == bits else b.value("vector.broadcast", [scalar], bits)


def _flip_sign(b: Builder, negation: ir.Operation, zero: ir.Value) -> None:
    b.before(negation)
    ir_type = negation.results[0].type
    sign = b.arith("shrui", 1 << core.width_of(ir_type) - 1, _zero_bits(b, zero, ir_type))
    flipped = b.arith("xori", b.bitcast(negation.operands[0], sign.type), sign)
    core.replace(negation, b.bitcast(flipped, ir_type))


def _hide(b: Builder, op: ir.Operation, zero: ir.Value) -> None:
    b.after(op)
    number = op.results[0]
    bits = b.bitcast(number, core.bits_type(number.type))
    hidden = b.bitcast(b.arith("xori", bits, _zero_bits(b, zero, number.type)), number.type)
    number.replace_all_uses_except(hidden, core.producer(bits))


def avoid_negations(unit: Unit) -> None:
    bodies = [(f, list(core.body_operations(f))) for f in core.functions(unit.module)]
    if not any(collectives.of(op) for _, ops in bodies for op in ops):
        return
    b = unit.builder()
    for function, ops in bodies:
        floats = [op for op in ops if len(op.results) == 1 and core.is_float(op.results[0].type)]
        if not floats:
            continue
        foldable, exposed = _foldable(function, ops), _exposed(function, ops)
        negations = [op for op in floats if op.name == "arith.negf"]
        others = (op for op in floats if op.name != "arith.negf" and op.results[0] in exposed)
        hidden = [op for op in others if _may_be_negative_constant(op, foldable)]
        for op in floats:
            if op.name == "arith.subf" and "fastmath" in op.attributes:
                # It would let the optimiser split a difference into a sum and a negation.
                op.attributes["fastmath"] = core.parse_attribute("#arith.fastmath<none>")
        if negations or hidden:
            b.at_start(core.entry_block(function))
            zero = opaque_zero(b, "grid_dim")
            for op in negations:
                _flip_sign(b, op, zero)
            for op in hidden:
                _hide(b, op, zero)
