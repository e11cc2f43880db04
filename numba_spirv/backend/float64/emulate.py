"""Replaces each operation on float64 by a formula, until only integers and float32 compute.

Intel's compiler has an emulation too. It is slower, and IGC 2.40 gets it wrong in sub-groups of 32,
where its scheduler overwrites the result of one call with the arguments of the next.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from mlir import ir

from numba_spirv.backend.float64 import arithmetic, exponentials, special, trigonometry
from numba_spirv.backend.float64.routines import PREFIX, routine
from numba_spirv.backend.soft_float import ON_SIGNS
from numba_spirv.errors import CompileError
from numba_spirv.ir import core, float_to_integer, opencl
from numba_spirv.ir import expressions as f
from numba_spirv.ir.builder import FLOAT_PREDICATES, Builder
from numba_spirv.ir.core import F64, I64
from numba_spirv.ir.expressions import Term, cases, where
from numba_spirv.ir.markers import REPLAYED
from numba_spirv.ir.unit import Unit


@routine
def _rint(x: Term) -> Term:
    return where(abs(x) < 2**52, f.copysign(abs(x) + 2**52 - 2**52, x), x)


@routine
def _floor(x: Term) -> Term:
    return where(x < f.trunc(x), f.trunc(x) - 1, f.trunc(x))


@routine
def _remainder(x: Term, y: Term) -> Term:
    size = abs(y)
    rest = abs(x) % (size * 2)
    # From half to one and a half times `y`, the nearest multiple is odd, and a tie goes elsewhere.
    less = rest - size
    rest = cases((rest <= -less, rest), (less < size - less, less), otherwise=less - size)
    return where(x.bits_as(I64) < 0, -rest, rest)


@routine
def _hypot(x: Term, y: Term) -> Term:
    count = f.maximum(f.ilogb(f.fmax(abs(x), abs(y))), -2000)
    first, second = f.ldexp(x, -count), f.ldexp(y, -count)
    size = f.ldexp(f.sqrt(f.fma(first, first, second * second)), count)
    return where(f.isinf(x) | f.isinf(y), math.inf, size)


#: By the names of OpenCL's built-ins, and of MLIR's operations without their dialects.
_BY_NAMES: dict[str, Callable[..., Any]] = {
    "addf": arithmetic.add,
    "subf": lambda x, y: x + -y,
    "mulf": arithmetic.multiply,
    "divf": arithmetic.divide,
    "remf fmod": arithmetic.modulo,
    "fma mad": arithmetic.fuse,
    "sqrt": arithmetic.square_root,
    "trunc": arithmetic.truncate,
    "ldexp": arithmetic.scale,
    "ilogb": arithmetic.exponent_of,
    "nextafter": arithmetic.next_after,
    "fabs": abs,
    "copysign": f.copysign,
    "rsqrt": lambda x: 1 / f.sqrt(x),
    "roundeven rint": _rint,
    "round": lambda x: f.trunc(x + f.copysign(math.nextafter(0.5, 0), x)),
    "floor": _floor,
    "ceil": lambda x: -_floor(-x),
    "logb": lambda x: cases(
        (x == 0, -math.inf), (f.isfinite(x), f.ilogb(x).to(F64)), otherwise=abs(x)
    ),
    "minnumf fmin": lambda x, y: where((x < y) | f.isnan(y), x, y),
    "maxnumf fmax": lambda x, y: where((x > y) | f.isnan(y), x, y),
    "fdim": lambda x, y: where(x <= y, 0, x - y),
    "remainder": _remainder,
    "hypot": _hypot,
    "powf pow": exponentials.power,
    "pown": lambda x, count: exponentials.power(x, count.to(F64)),
    "atan": lambda x: trigonometry.atan2(x, x.like(1)),
}
_LIBRARY = {
    exponentials: "acosh asinh atanh cbrt cosh exp exp2 exp10 expm1 log log10 log1p log2 sinh tanh",
    trigonometry: "acos asin atan2 cos cospi sin sinpi tan",
    special: "erf erfc lgamma tgamma",
}
_FORMULAS = {x: formula for names, formula in _BY_NAMES.items() for x in names.split()}
_FORMULAS |= {x: getattr(module, x) for module, names in _LIBRARY.items() for x in names.split()}
#: Beyond this many operations, the formulas stay calls, which take 10 to 20% more instructions.
_MOST_INLINED = 6000
#: `legalize-floats` does these on the bits.
_LEFT = {"arith.constant", "arith.bitcast", "arith.select", "arith.extf", "arith.truncf", *ON_SIGNS}


def _builtin(op: ir.Operation) -> str:
    return opencl.builtin_name(core.callee_of(op))


def _is_emulated(op: ir.Operation) -> bool:
    computes = (op.name.startswith(("arith.", "math.")) and op.name not in _LEFT) or _builtin(op)
    values = (*op.operands, *op.results) if computes else ()
    return any(core.element_of(x.type) == F64 for x in values)


def _on_scalars(op: ir.Operation, *operands: Term) -> Term:
    name, result = _builtin(op) or op.name.partition(".")[2], core.element_of(op.results[0].type)
    if name == "cmpf":
        return arithmetic.compare(FLOAT_PREDICATES[op.attributes["predicate"].value], *operands)
    if name in ("fptosi", "fptoui"):
        return arithmetic.to_integer(*operands).to(result)
    if name == "sitofp":
        return arithmetic.from_signed(operands[0].to(I64))
    if name == "uitofp":
        return arithmetic.from_unsigned(operands[0].to(I64, signed=False))
    if name not in _FORMULAS:
        raise CompileError(f"{name} of a float64 cannot be emulated", core.source_of(op))
    return _FORMULAS[name](*operands)


def _emulated(b: Builder, op: ir.Operation) -> ir.Value:
    ir_type = op.results[0].type
    if float_to_integer.is_marked(op):
        return float_to_integer.expand(b, op, is_native=False)
    results = [_on_scalars(op, *f.wrap(b, x)).value for x in zip(*map(b.scalars_of, op.operands))]
    is_vector = isinstance(ir_type, ir.VectorType)
    return b.value("vector.from_elements", results, ir_type) if is_vector else results[0]


def _pending(unit: Unit) -> list[ir.Operation]:
    """Kernels come first, so that the first line is found in the order that code runs."""
    functions = sorted(core.functions(unit.module), key=lambda x: x.name != "gpu.func")
    return [op for x in functions for op in core.body_operations(x) if _is_emulated(op)]


def _note_emulation(unit: Unit, first: ir.Operation) -> None:
    if unit.fp64 == "error":
        raise CompileError(
            f'this line uses float64, which {unit.target.name} lacks. Use fp64="weak" or '
            'float32(...) to keep numbers in float32, or fp64="auto" to emulate float64',
            core.source_of(first),
        )
    # With weak literals, only the arithmetic of Python's own numbers is left to be replayed.
    if REPLAYED not in first.attributes or unit.fp64 != "weak":
        unit.emulated = core.source_of(first)


def _limit_inlining(unit: Unit) -> None:
    """A driver inlines every call that it may, and takes about a second for 2,000 operations."""
    functions = {core.symbol_of(x): x for x in core.functions(unit.module)}

    @functools.cache
    def added(name: str) -> int:
        ops = list(core.body_operations(functions[name]))
        callees = (x for x in map(core.callee_of, ops) if x in functions)
        return len(ops) * name.startswith(PREFIX) + sum(map(added, callees))

    if any(added(core.symbol_of(kernel.function)) > _MOST_INLINED for kernel in unit.kernels):
        for function in (functions[x] for x in functions if x.startswith(PREFIX)):
            # Several results go through private memory, which IGC 1.0 finds in only one callee.
            results = function.attributes["function_type"].value.results
            hint = "noinline" if len(results) == 1 else "alwaysinline"
            function.attributes["passthrough"] = core.parse_attribute(f'["{hint}"]')


def emulate_float64(unit: Unit) -> None:
    if not (pending := _pending(unit)):
        return
    _note_emulation(unit, min(pending, key=lambda op: REPLAYED in op.attributes))
    b = unit.builder()
    while pending:
        for op in pending:
            b.before(op)
            core.replace(op, _emulated(b, op))
        pending = _pending(unit)
    _limit_inlining(unit)
