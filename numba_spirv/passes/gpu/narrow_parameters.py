"""Passes in 32 bits the sizes, strides and integers that the launcher has found to fit.

A kernel would spend an instruction on taking the low half of each.
"""

from __future__ import annotations

from numba_spirv.abi import Parameter, Role
from numba_spirv.analysis.ranges.launch_assumptions import is_small_int
from numba_spirv.ir import core
from numba_spirv.ir.core import I32, I64
from numba_spirv.ir.unit import Unit


def _fits(unit: Unit, parameter: Parameter) -> bool:
    if parameter.role in (Role.SIZE, Role.STRIDE):
        return unit.facts.small_arrays
    return is_small_int(unit, parameter)


def narrow_parameters(unit: Unit) -> None:
    b = unit.builder()
    for kernel in unit.kernels:
        entry = core.entry_block(kernel.function)
        b.at_start(entry)
        for index, argument in enumerate(entry.arguments):
            parameter = kernel.parameters[index]
            if argument.type == I64 and _fits(unit, parameter):
                kernel.parameters[index] = parameter._replace(nbytes=4)
                argument.set_type(I32)
                extended = b.op("arith.extsi", [argument], [I64])
                argument.replace_all_uses_except(extended.results[0], extended)
        core.update_signature(kernel.function)
