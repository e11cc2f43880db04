"""Reads dense constants, and turns the initial values of globals into plain bits."""

from __future__ import annotations

import math
import re

import numpy as np
from mlir import ir

from numba_spirv.ir import core, memrefs
from numba_spirv.ir.builder import Builder
from numba_spirv.ir.core import BF16, I1
from numba_spirv.ir.memrefs import Space
from numba_spirv.mlir_import.rewriter import refusal


def _bits_of(token: str, scalar: ir.Type) -> int:
    width = core.width_of(scalar)
    if token in ("true", "false"):
        return int(token == "true")
    if not core.is_float(scalar) or token.startswith("0x"):
        return int(token, 0) % 2**width
    if scalar == BF16:
        exact = ir.Attribute.parse(f"{token} : bf16").value
        return int(np.float32(exact).view(np.uint32)) >> 16
    return int(np.array(float(token), f"f{width // 8}").view(f"u{width // 8}"))


def _resource(op: ir.Operation, size: int) -> bytes:
    """Only an operation with no parent prints its resources. Each starts with its alignment."""
    copy = op.clone(ip=False)
    found = re.search(r'dialect_resources.*?"0x\w{8}(\w*)"', copy.get_asm(), re.DOTALL)
    if found is None or len(found[1]) != 2 * size:
        raise refusal(op, f"a dense_resource for which the file does not hold {size} bytes")
    return bytes.fromhex(found[1])


def bits_in(op: ir.Operation, dense: ir.Attribute) -> np.ndarray:
    """The scalars of a constant in order, as unsigned numbers. The bindings lack some types."""
    form, _, text = str(dense).partition(">")[0].partition("<")
    if form not in ("dense", "dense_resource"):
        raise refusal(op, "a sparse constant")
    scalar, count, parts = dense.type.element_type, math.prod(dense.type.shape), 1
    if isinstance(scalar, ir.ComplexType):
        scalar, parts = scalar.element_type, 2
    check_scalar(op, scalar)
    dtype = f"<u{core.byte_size(scalar)}"
    if form == "dense_resource":
        return np.frombuffer(_resource(op, count * parts * core.byte_size(scalar)), dtype)
    if text.startswith('"0x'):
        bits = np.frombuffer(bytes.fromhex(text[3:-1]), dtype)
        is_packed = scalar == I1 and len(bits) != count
        return np.unpackbits(bits, bitorder="little")[:count] if is_packed else bits
    bits = np.array([_bits_of(x, scalar) for x in re.findall(r"[\w.+-]+", text)], dtype)
    return np.resize(bits, count * parts)


def check_scalar(op: ir.Operation, scalar: ir.Type) -> None:
    if not re.fullmatch(r"i(1|8|16|32|64)|index|b?f16|f32|f64", str(scalar)):
        raise refusal(op, f"the type {scalar}")


def scalar_from_bits(b: Builder, bits: int, scalar: ir.Type) -> ir.Value:
    if not core.is_float(scalar):
        return b.const(bits, scalar)
    return b.value("arith.constant", [], scalar, value=ir.Attribute.parse(f"{bits:#x} : {scalar}"))


def redefine_global(b: Builder, definition: ir.Operation, uses: list[ir.Operation]) -> None:
    """`uses` have their final type. Memory holds a float that the device lacks as its bits."""
    name, initial = core.symbol_of(definition), dict(definition.attributes).get("initial_value")
    b.loc = definition.location
    if not uses:
        definition.erase()
        return
    ir_type = uses[0].results[0].type
    space = memrefs.space_of(ir_type)
    if initial is None and space != Space.SHARED:
        raise refusal(definition, "a global that is declared, but not defined in this file,")
    if initial is None or isinstance(initial, ir.UnitAttr):
        definition.erase()
        memrefs.define_global(b, name, ir_type, ir.UnitAttr.get())
        return
    if space == Space.SHARED:
        raise refusal(definition, "an initial value in work-group memory")
    bits = bits_in(definition, initial)
    definition.erase()
    bits = bits if bits.size else np.zeros(1, bits.dtype)
    plain = memrefs.plain_type(bits.shape, core.parse_type(f"i{8 * bits.itemsize}"), space)
    memrefs.define_global(b, name, plain, ir.DenseElementsAttr.get(bits))
    for use in uses:
        b.before(use)
        steps = memrefs.contiguous_strides(b, ir_type.shape)
        whole = memrefs.get_global(b, name, plain)
        typed = memrefs.view(b, whole, ir_type.element_type, ir_type.shape, steps)
        core.replace(use, b.value("memref.cast", [typed], ir_type))
