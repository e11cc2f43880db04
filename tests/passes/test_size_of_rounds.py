"""The code of a kernel that runs in rounds does not grow with the product of values and stops."""

from unittest import mock

import numpy as np
import pytest
from numba import float32, int32, int64

from numba_spirv import spirv
from numba_spirv.abi import LaunchFacts
from numba_spirv.compiler import show_stage
from numba_spirv.passes.barriers import lower
from numba_spirv.targets import TARGETS


def llvm_of(kernel, *argtypes):
    return show_stage(kernel, argtypes, TARGETS["xe-hpg"], LaunchFacts(linear_block=True), "llvm")


def keeping(count):
    """A kernel whose threads keep so many values while they take turns."""
    names = [f"x{n}" for n in range(count)]
    lines = [
        "if t >= out.size: return",
        f"{', '.join(names)} = {', '.join(f'a[t + {n}]' for n in range(count))}",
        "while spirv.atomic.add(turn, 0, 0) != t: pass",
        f"out[t] = {' ^ '.join(f'{x} * {n}' for n, x in enumerate(names))}",
        "spirv.atomic.add(turn, 0, 1)",
    ]
    scope = {"spirv": spirv}
    exec("def kernel(a, turn, out):\n t = spirv.threadIdx.x\n " + "\n ".join(lines), scope)
    return spirv.jit(scope["kernel"])


@pytest.mark.parametrize(("count", "is_in_memory"), [(4, False), (40, True)])
def test_a_large_state_lies_in_memory(count, is_in_memory):
    kernel, a = keeping(count), np.arange(64 + count) ** 3
    kernel[1, 64](a, np.zeros(1, np.int32), out := np.zeros(64, np.int64))
    factors = np.arange(count)
    assert out.tolist() == [np.bitwise_xor.reduce(a[t : t + count] * factors) for t in range(64)]
    text = llvm_of(kernel, int64[::1], int32[::1], int64[::1])
    assert ("store volatile i64" in text) == is_in_memory
    assert text.count("phi i64") < 30


@spirv.jit(device=True)
def square(a, out):
    tile = spirv.matrix.load(a, (16, 16))
    spirv.matrix.store(out, spirv.matrix.mma(tile, tile, spirv.matrix.full((16, 16), float32(0))))


@spirv.jit(device=True)
def take_turn(turn):
    while spirv.atomic.add(turn, 0, 0) != spirv.threadIdx.x:
        pass
    spirv.atomic.add(turn, 0, 1)


@spirv.jit
def product_first(a, turn, out):
    square(a, out)
    take_turn(turn)


@spirv.jit
def product_last(a, turn, out):
    take_turn(turn)
    square(a, out)


@pytest.mark.parametrize(("kernel", "most_stops"), [(product_first, 1), (product_last, 5)])
def test_the_shuffles_of_a_product_need_few_stops(hold_to, kernel, most_stops):
    hold_to("xe-hpg")
    a = np.arange(256, dtype=np.float32).reshape(16, 16) % 7
    kernel[1, 32](a, np.zeros(1, np.int32), out := np.zeros_like(a))
    np.testing.assert_array_equal(out, a @ a)
    with mock.patch.object(lower, "StateMachine", wraps=lower.StateMachine) as machine:
        text = llvm_of(kernel, float32[:, ::1], int32[::1], float32[:, ::1])
    _, _, stops, *_ = machine.call_args.args
    assert len(stops) <= most_stops < text.count("sub_group_shuffle") / 2
    assert "phi ptr " not in text
