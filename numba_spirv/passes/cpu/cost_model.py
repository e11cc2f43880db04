"""Estimates the cycles that code takes for each thread, to choose between vectors and scalars."""

from __future__ import annotations

from numba_spirv.analysis.loop_nest import LoopNest
from numba_spirv.analysis.strides import Strides
from numba_spirv.ir import core
from numba_spirv.ir.op_sets import DIVISIONS
from numba_spirv.ir.snapshot import Block, Node
from numba_spirv.passes.cpu.vectorize.serial import is_serial
from numba_spirv.passes.cpu.vectorize.sums import adds_to_one_place

#: The turns that a loop is taken to make, and the depth beyond which loops count alike.
_TURNS, _DEEPEST = 16, 4
_VECTOR_BITS = 256
_PLAIN, _MATH_CALL, _SERIAL = 0.4, 20.0, 10.0
_SLOW = {"arith.divf": 4.0, **dict.fromkeys(DIVISIONS, 6.0)}
#: Of one lane, where lanes go to memory one by one.
_STRIDED, _GATHERED, _SCATTERED = 0.8, 1.6, 2.5
#: The lanes of a loop idle while the last ones finish.
_DIVERGENT_LOOP = 1.5
_FREE = ("arith.constant", "arith.index_cast", "llvm.getelementptr", "llvm.alloca", "gpu.")


def _scalar(node: Node) -> float:
    if node.name.startswith(_FREE):
        return 0
    if is_serial(node):
        return _SERIAL
    if node.name == "func.call":
        return _MATH_CALL
    # Float operations mostly wait for each other.
    is_float = node.value is not None and node.name.endswith("f")
    return _SLOW.get(node.name, 2 * _PLAIN if is_float else _PLAIN)


def bits_of(node: Node) -> int:
    values = [x.value for x in (node, *node.operands) if x.value is not None]
    types = [x.type for x in values if not str(x.type).startswith("!")]
    return max((8 * core.byte_size(ir_type) for ir_type in types), default=64)


def _access(strides: Strides, node: Node) -> float:
    pointer, bits = node.operands[-1], bits_of(node)
    moved = (node.value if node.name == "llvm.load" else node.operands[0].value).type
    shape, each = strides.at(pointer, node.block), bits / core.width_of(moved)
    if shape.stride == bits // 8 and each == 1:
        return 2 * _PLAIN * bits / _VECTOR_BITS
    index = strides.index_of(pointer) if pointer.name == "llvm.getelementptr" else None
    if not shape.is_varying or (index is not None and not strides.facts[index].is_varying):
        return _STRIDED * each
    if index is not None and strides.mostly_counts_up(index):
        return 4 * _PLAIN * bits / _VECTOR_BITS
    return (_GATHERED if node.name == "llvm.load" else _SCATTERED) * each


def _vector(strides: Strides, node: Node) -> float:
    scalar = _scalar(node)
    if not scalar or not strides.facts[node].is_varying:
        return scalar / strides.lanes
    if node.name in ("llvm.load", "llvm.store"):
        return _access(strides, node)
    if is_serial(node):
        return 1 if adds_to_one_place(strides, node) else scalar + 1 + len(node.operands)
    bits = bits_of(node)
    if bits == 64 and (node.name in DIVISIONS or "tofp" in node.name or "fpto" in node.name):
        return scalar + 1
    # AVX2 multiplies 64-bit integers in pieces.
    pieces = 6 if bits == 64 and node.name == "arith.muli" else 1
    return scalar * pieces * max(bits, 32) / _VECTOR_BITS


def _turns(nest: LoopNest, block: Block) -> float:
    return _TURNS ** min(nest.depth(block), _DEEPEST)


def scalar_cost(strides: Strides) -> float:
    nest, total = strides.nest, 0.0
    for block in nest.graph.blocks:
        total += _turns(nest, block) * (
            sum(map(_scalar, _repeated(strides, block))) + _PLAIN * (len(block.leaving) == 2)
        )
    return total


def _repeated(strides: Strides, block: Block) -> list[Node]:
    """Less what is the same for all threads, which the driver hoists out of the loop over them."""
    if block in strides.nest.loop_of:
        return block.nodes
    return [
        x for x in block.nodes if not all(strides.facts[y].is_uniform for y in (x, *x.operands))
    ]


def vector_cost(strides: Strides) -> float:
    nest, total = strides.nest, 0.0
    for block in nest.graph.blocks:
        cost = sum(_vector(strides, node) for node in _repeated(strides, block))
        cost += 8 * _PLAIN / strides.lanes * (block in strides.divergent_branches())
        idling = _DIVERGENT_LOOP if nest.loop_of.get(block) in strides.apart else 1
        total += _turns(nest, block) * cost * (idling if block in nest.loop_of else 1)
    return total


def is_gather(strides: Strides, node: Node) -> bool:
    """Or a scatter, or a strided access."""
    is_access = node.name in ("llvm.load", "llvm.store")
    return is_access and strides.facts[node].is_varying and _access(strides, node) >= _STRIDED


def count_gathers(strides: Strides) -> int:
    return sum(is_gather(strides, node) for node in strides.nest.graph.nodes)
