"""Turns operations into OpenCL's built-ins, where that is what a driver needs."""

from __future__ import annotations

from mlir import ir

from numba_spirv.ir import collectives, core, opencl
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.unit import Unit

_BUILTINS = {f"math.{name}": name for name in opencl.IN_MATH_DIALECT.split()} | {
    "math.absf": "fabs",
    "math.powf": "pow",
    "math.roundeven": "rint",
    "math.ctlz": "clz",
    "math.cttz": "ctz",
    "math.ctpop": "popcount",
    "arith.remf": "fmod",
}
#: They would become OpenCL's `min` and `max`, which a driver's optimiser does not see through.
_EXTREMES = {"arith.minsi": "slt", "arith.maxsi": "sgt", "arith.minui": "ult", "arith.maxui": "ugt"}
#: These have a faster form for float32, which `fastmath` allows.
_NATIVE = {"cos", "exp", "exp2", "log", "log10", "log2", "rsqrt", "sin", "sqrt", "tan"}


def _may_approximate(op: ir.Operation) -> bool:
    if core.element_of(op.results[0].type) != core.F32 or "fastmath" not in op.attributes:
        return False
    flags = str(op.attributes["fastmath"])
    return "<fast>" in flags or "afn" in flags


def _control_barrier_instead(b: Builder, barrier: ir.Operation) -> None:
    """The back end does not know `sub_group_barrier`, and would import a function of that name."""
    b.before(barrier)
    scope = opencl.SUB_GROUP
    operands = [b.const(x, core.I32) for x in (scope, scope, opencl.FENCE_SEMANTICS)]
    b.call_external(opencl.mangle("__spirv_ControlBarrier", [core.I32] * 3, False), operands)
    barrier.erase()


def math_to_opencl(unit: Unit) -> None:
    """All of the `math` dialect becomes calls to OpenCL's built-ins."""
    b = unit.builder()
    for function in core.functions(unit.module):
        for op in core.body_operations(function):
            if collectives.is_warp_barrier(op):
                _control_barrier_instead(b, op)
            elif op.name in _EXTREMES:
                b.before(op)
                core.replace(op, b.select(b.cmp(_EXTREMES[op.name], *op.operands), *op.operands))
            elif (name := _BUILTINS.get(op.name)) is not None:
                b.before(op)
                name = f"native_{name}" if name in _NATIVE and _may_approximate(op) else name
                core.replace(op, opencl.call(b, name, list(op.operands)))
