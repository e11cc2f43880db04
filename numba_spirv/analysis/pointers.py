"""Where a pointer can point, and how well it is aligned."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from mlir import ir

from numba_spirv.abi import Parameter, Role
from numba_spirv.graphs import reachable
from numba_spirv.ir import cfg, core
from numba_spirv.ir.llvm import ALIGNMENT
from numba_spirv.ir.op_sets import RESIZES
from numba_spirv.ir.unit import ArrayArgument, Kernel, Unit

_MAX_DEPTH = 8
_PROMISED_ALIGNMENT = 8


def _power_of_two_in(number: ir.Value, depth: int = 0) -> int:
    """A power of two that divides `number`, up to ALIGNMENT."""
    op = core.producer(number)
    if op is None or depth > _MAX_DEPTH:
        return 1
    if (known := core.constant_of(number)) is not None:
        return min(known & -known or ALIGNMENT, ALIGNMENT)
    operands = [_power_of_two_in(x, depth + 1) for x in op.operands if op.name.startswith("arith.")]
    if op.name == "arith.muli":
        return min(operands[0] * operands[1], ALIGNMENT)
    if op.name in ("arith.addi", "arith.subi", "arith.select", "arith.minsi", "arith.maxsi"):
        return min(operands[-2:])
    if op.name == "arith.andi":
        return max(operands)
    return operands[0] if op.name in (*RESIZES, "arith.shli") else 1


def _step_alignment(step: ir.Operation) -> int:
    """A power of two that divides the bytes by which an `llvm.getelementptr` moves."""
    size = core.byte_size(step.attributes["elem_type"].value)
    if len(step.operands) > 1:
        return size * _power_of_two_in(step.operands[1])
    distance = size * step.attributes["rawConstantIndices"][0]
    return distance & -distance or ALIGNMENT


class Pointers:
    """Follows the pointers of a module back to the arguments and variables that they come from."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.arguments: dict[ir.Value, tuple[Kernel, Parameter]] = {
            argument: (kernel, parameter)
            for kernel in unit.kernels
            for argument, parameter in zip(
                core.entry_block(kernel.function).arguments, kernel.parameters
            )
        }
        self._ancestors: dict[ir.Value, set[ir.Value]] = {}

    @cached_property
    def _incoming(self) -> dict[ir.Value, list[ir.Value]]:
        """What reaches each argument of a block or function. No call returns a pointer."""
        functions = {core.symbol_of(f): f for f in core.functions(self.unit.module)}
        incoming: dict[ir.Value, list[ir.Value]] = defaultdict(list)
        for function in functions.values():
            incoming.update(cfg.incoming_values(list(function.regions[0].blocks)))
        if len(functions) == len(self.unit.kernels):
            return incoming
        for function in functions.values():
            for call in core.body_operations(function):
                if (callee := functions.get(core.callee_of(call))) is not None:
                    for argument, value in zip(core.entry_block(callee).arguments, call.operands):
                        incoming[argument].append(value)
        return incoming

    def _sources(self, pointer: ir.Value) -> list[ir.Value]:
        op = core.producer(pointer)
        if op is None:
            return [] if pointer in self.arguments else self._incoming[pointer]
        if op.name in ("llvm.getelementptr", "llvm.addrspacecast"):
            return [op.operands[0]]
        return list(op.operands)[1:] if op.name == "arith.select" else []

    def ancestors(self, pointer: ir.Value) -> set[ir.Value]:
        if pointer not in self._ancestors:
            self._ancestors[pointer] = reachable([pointer], self._sources)
        return self._ancestors[pointer]

    def underlying_objects(self, pointer: ir.Value) -> list[ir.Value]:
        return [value for value in self.ancestors(pointer) if not self._sources(value)]

    def _of_array(self, array: ArrayArgument) -> int:
        promised = self.unit.facts.aligned_bytes and array.element_bytes == 1
        return _PROMISED_ALIGNMENT if promised else array.alignment

    def alignment(self, pointer: ir.Value) -> int:
        alignment = ALIGNMENT
        for value in self.ancestors(pointer):
            if value in self.arguments:
                kernel, parameter = self.arguments[value]
                if parameter.role is Role.POINTER:
                    alignment = min(alignment, self._of_array(kernel.arrays[parameter.path]))
            elif (op := core.producer(value)) is not None and op.name == "llvm.getelementptr":
                alignment = min(alignment, _step_alignment(op))
        return alignment
