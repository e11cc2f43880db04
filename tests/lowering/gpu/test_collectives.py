"""`spirv.block` and `spirv.warp` against Python's folds, in the CPU's form and in the GPUs'."""

import itertools
import math
import operator
from collections import namedtuple

import numpy as np
import pytest
from numba import float32, int32

from numba_spirv import spirv

block, warp = spirv.block, spirv.warp
MASK = 2**20 - 1
Best = namedtuple("Best", "value index")


@pytest.fixture(params=["device", "xe-hpg"])
def both_forms(request, hold_to):
    if request.param != "device":
        hold_to(request.param)


@spirv.jit(device=True)
def thread_number():
    t, size = spirv.threadIdx, spirv.blockDim
    return t.x + size.x * (t.y + size.y * t.z)


@spirv.jit(device=True)
def compose(f, g):
    """Of two linear maps. It is associative, and not commutative."""
    return f[0] * g[0] & MASK, (f[1] * g[0] + g[1]) & MASK


def every_fold(group, may_return):
    @spirv.jit
    def kernel(values, stays, out):
        b, t = spirv.blockIdx.x, thread_number()
        if may_return and not stays[b, t]:
            return
        x, row = values[b, t], out[b, t]
        row[0], row[1], row[2] = group.sum(x), group.min(x), group.max(x)
        row[3], row[4] = group.inclusive_sum(x), group.exclusive_sum(x)
        row[5] = group.reduce((x | 3, t), compose)[1]
        row[6] = group.inclusive_scan((x | 3, t), compose)[1]
        row[7] = group.exclusive_scan((x | 3, t), compose, (1, 0))[1]
        row[8] = group.broadcast(x, 0)

    return kernel


def expected_folds(values, threads):
    xs = [int(values[t]) for t in threads]
    sums = list(itertools.accumulate(xs, initial=0))
    maps = [(x | 3, t) for x, t in zip(xs, threads)]
    scan = [0, *(pair[1] for pair in itertools.accumulate(maps, compose.py_func))]
    return [
        [sums[-1], min(xs), max(xs), sums[k + 1], sums[k], scan[-1], scan[k + 1], scan[k]]
        for k in range(len(xs))
    ]


@pytest.mark.parametrize("may_return", [False, True])
@pytest.mark.parametrize(("name", "target"), [("block", None), ("block", "xe-hpg"), ("warp", None)])
def test_every_fold_in_any_block(name, target, may_return, hold_to):
    hold_to(target)
    group = getattr(spirv, name)
    kernel, random = every_fold(group, may_return), np.random.default_rng(0)
    for shape in ((5, 3, 7), 77, 1, 5, 32, 256, 1000):
        size = np.prod(shape)
        width, values = size if group is block else 32, random.integers(0, 900, (4, size))
        # All threads, scattered ones, a few, and all but whole warps.
        stays = np.stack(
            [*(random.random(size) < p for p in (2, 0.7, 0.03)), np.r_[:size] & 32 > 0]
        )
        stays |= not may_return
        out = np.full((4, size, 9), -1)
        kernel[4, shape](values, stays, out)
        assert (out[~stays] == -1).all()
        for b, first in itertools.product(range(4), range(0, size, width)):
            if threads := [t for t in range(first, min(first + width, size)) if stays[b, t]]:
                assert out[b, threads, :8].tolist() == expected_folds(values[b], threads), shape
                assert not stays[b, first] or (out[b, threads, 8] == values[b, first]).all()


def test_tuples_add_by_item_and_compare_as_in_python(both_forms):
    @spirv.jit
    def kernel(a, out):
        t = spirv.threadIdx.x
        best = block.reduce(Best(a[t], t), lambda p, q: q if q.value > p.value else p)
        out[t, 0], out[t, 1] = best
        out[t, 2], out[t, 3] = block.max((a[t], t))[1], block.min((a[t], t))[1]
        out[t, 4], out[t, 5] = block.sum((a[t], a[t] > float32(4)))
        out[t, 6] = block.broadcast((a[t], (t, True)), a.size - 1)[1][0]

    a = np.random.default_rng(1).integers(0, 9, 200).astype(np.float32)
    out = np.zeros((200, 7), np.float32)
    kernel[1, 200](a, out)
    last_best = 199 - a[::-1].argmax()
    assert (out == [a.max(), a.argmax(), last_best, a.argmin(), a.sum(), sum(a > 4), 199]).all()


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "i4", "u8", "f2", "c8", "m8[s]"])
def test_sums_have_the_type_of_an_addition(dtype):
    @spirv.jit
    def kernel(a, out):
        t = spirv.threadIdx.x
        out[0, t], out[1, t] = block.exclusive_sum(a[t]), warp.sum(a[t])

    largest = np.iinfo(dtype).max if dtype in ("u1", "i2", "i4") else 3
    a = (np.arange(96) % 3 * (largest // 2)).astype(dtype)
    out = np.zeros((2, 96), a.sum().dtype)
    kernel[1, 96](a, out)
    np.testing.assert_array_equal(out[0], a.cumsum() - a)
    np.testing.assert_array_equal(out[1], a.reshape(3, 32).sum(axis=1).repeat(32))


def test_floats_are_the_same_in_every_thread_and_run_and_nan_wins(both_forms):
    @spirv.jit
    def kernel(a, out):
        i = spirv.grid(1)
        out[:, i] = block.sum(a[i]), warp.sum(a[i]), block.min(a[i]), warp.max(a[i])

    a = np.random.default_rng(2).lognormal(0, 5, (8, 320)).astype(np.float32)
    a[7, 100] = np.nan
    runs = np.zeros((5, 4, a.size), np.float32)
    for out in runs:
        kernel[8, 320](a.ravel(), out)
        np.testing.assert_array_equal(out, runs[0])
    for found, width, fold in zip(runs[0], [320, 32] * 2, (np.sum, np.sum, np.min, np.max)):
        found = found.reshape(-1, width)
        np.testing.assert_array_equal(found, found[:, :1].repeat(width, axis=1))
        np.testing.assert_allclose(found[:, 0], fold(a.reshape(-1, width), axis=1), rtol=1e-5)


def test_a_loop_can_end_on_a_fold_with_plain_barriers(both_forms, per_thread_llvm):
    @spirv.jit
    def halve_until_small(a):
        i = spirv.grid(1)
        x = a[i]
        while block.sum(x) > float32(1):
            x *= float32(0.5)
        a[i] = x

    a = np.float32([[1], [30]]).repeat(100, axis=1)
    halve_until_small[2, 100](a.ravel())
    assert (a == [[2**-7], [30 * 2**-12]]).all()
    code = per_thread_llvm(halve_until_small)
    assert ".rounds" not in code and "work_group_reduce" not in code


def test_folds_in_a_loop_that_threads_leave_and_in_one_warp(both_forms):
    @spirv.jit
    def kernel(turns, out):
        t = spirv.threadIdx.x
        if t // 32 == 1:
            out[1, t] = warp.reduce(int32(t), operator.xor) + warp.reduce(t, max)
        for turn in range(turns[t]):
            out[0, t] += block.exclusive_sum(turn + 1)

    turns, out = np.random.default_rng(3).integers(0, 5, 70), np.zeros((2, 70), np.int64)
    kernel[1, 70](turns, out)
    ranks = [(turns > k) * ((turns > k).cumsum() - 1) * (k + 1) for k in range(5)]
    np.testing.assert_array_equal(out, [sum(ranks), (np.arange(70) // 32 == 1) * 63])


def test_an_op_sees_only_neighbours_and_may_raise(both_forms):
    @spirv.jit(device=True)
    def extend(left, right):
        if left[1] != right[0]:
            raise ValueError("a gap")
        return left[0], right[1]

    @spirv.jit
    def kernel(ends):
        t = spirv.threadIdx.x
        ends[t, 1] = block.reduce((ends[t, 0], ends[t, 1]), extend)[1]

    ends = np.arange(75)[:, None] + [0, 1]
    kernel[1, 75](ends)
    assert (ends[:, 1] == 75).all()
    with pytest.raises(ValueError, match="a gap"):
        kernel[1, 75](ends)


def test_a_fold_leaves_the_cpu_all_its_shared_memory():
    words = spirv.get_current_device().MAX_SHARED_MEMORY_PER_BLOCK // 8 - 64

    @spirv.jit
    def kernel(out):
        tile, t = spirv.shared.array(words, np.float64), spirv.threadIdx.x
        tile[-1 - t] = math.sqrt(t * t)
        out[t] = block.sum(tile[-1 - t])

    out = np.zeros(64)
    kernel[1, 64](out)
    assert (out == sum(range(64))).all()


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda a: block.sum(a), "block.sum takes numbers and tuples of them, but got array"),
        (lambda a: warp.max(1j), "warp.max takes real numbers"),
        (lambda a: block.reduce(a[0], 3), "must be a function of two values"),
        (lambda a: block.reduce(a[0], compose), "getitem"),
        (lambda a: block.reduce(a[0], divmod), "must return what it takes"),
        (lambda a: warp.exclusive_scan(a[0], max, -math.inf), "does not convert to int64"),
        (lambda a: warp.broadcast(a[0], 32), "no warp has a thread 32"),
    ],
)
def test_misuse_is_explained(misuse, message):
    misuse = spirv.jit(misuse, device=True)

    @spirv.jit
    def kernel(a):
        a[0] = misuse(a)

    with pytest.raises(spirv.CompileError, match=message) as caught:
        kernel[1, 1](np.zeros(1, np.int64))
    assert __file__ in str(caught.value)


def test_a_checked_broadcast_needs_its_thread():
    @spirv.jit(boundscheck=True)
    def kernel(a, thread):
        a[0] = block.broadcast(a[0], thread)

    with pytest.raises(IndexError, match="thread 40 of a block of 40"):
        kernel[1, 40](np.zeros(1), 40)
