"""Vector instructions that SPIR-V lacks, as LLVM's intrinsics.

The CPU's driver reads SPIR-V with Khronos' translator, which turns a function that is named
`spirv.llvm_a_b` back into `llvm.a.b`.
"""

from __future__ import annotations

from mlir import ir

from numba_spirv.ir import core, llvm
from numba_spirv.ir.core import I1, I8, I32, I64
from numba_spirv.passes.cpu.vectorize.values import LONGEST_VECTOR, LaneBuilder

#: AVX2 has no masked access of narrower elements, and LLVM would branch for each lane.
NARROWEST_MASKED = 32
_CASTS = {
    "arith.extf": "fpext", "arith.sitofp": "sitofp", "arith.uitofp": "uitofp",
    "arith.fptosi": "fptosi", "arith.fptoui": "fptoui",
}  # fmt: skip


def _masked(action: str, vector: ir.Type, pointer: ir.Value) -> str:
    space = int(llvm.pointer_space(pointer))
    return f"spirv.llvm_masked_{action}_v{vector.shape[0]}{vector.element_type}_p{space}"


def masked_load(
    b: LaneBuilder, pointer: ir.Value, vector: ir.Type, alignment: int, mask: ir.Value
) -> ir.Value:
    """Idle lanes touch no memory, and get zeros."""
    operands = [pointer, b.const(alignment, I32), mask, b.zero(vector)]
    return b.call_external(_masked("load", vector, pointer), operands, [vector])[0]


def masked_store(
    b: LaneBuilder, value: ir.Value, pointer: ir.Value, alignment: int, mask: ir.Value
) -> None:
    operands = [value, pointer, b.const(alignment, I32), mask]
    b.call_external(_masked("store", value.type, pointer), operands)


def is_slow_cast(name: str, source: ir.Type, result: ir.Type) -> bool:
    """The driver takes vector casts from its library, which takes several steps for these."""
    is_long = any(core.element_of(x) == I64 for x in (source, result))
    return name in ("arith.extf", "arith.fptosi") or (name in _CASTS and is_long)


def cast(b: LaneBuilder, name: str, part: ir.Value, vector: ir.Type) -> ir.Value:
    """LLVM makes a plain cast of a predicated one that is on in all lanes."""
    kinds = "_".join(f"v{b.part_lanes}{x.element_type}" for x in (vector, part.type))
    operands = [part, b.const(True, b.part_type(I1)), b.const(b.part_lanes, I32)]
    return b.call_external(f"spirv.llvm_vp_{_CASTS[name]}_{kinds}", operands, [vector])[0]


def lane_bits(b: LaneBuilder, parts: list[ir.Value]) -> ir.Value:
    """An i32 with a bit for each lane that is true."""
    bits = b.const(0, I32)
    for index, part in enumerate(parts):
        signs = b.select(part, b.const(-1, core.shaped_like(part.type, I8)), 0)
        if b.part_lanes < LONGEST_VECTOR:
            signs = b.shuffle(signs, b.zero(signs.type), range(LONGEST_VECTOR))
        (found,) = b.call_external("spirv.llvm_x86_sse2_pmovmskb_128", [signs], [I32])
        bits = b.or_(b.arith("shli", found, index * b.part_lanes), bits)
    return bits
