"""A thread that waits for another of its block gets its answer, and other loops stay plain."""

import functools

import numpy as np
import pytest
from numba import float32, int32, int64
from waiting_loops import ORDINARY, PROVED_TO_END, WAITS

from numba_spirv import spirv
from numba_spirv.abi import LaunchFacts
from numba_spirv.compiler import show_stage
from numba_spirv.passes import inline
from numba_spirv.passes.barriers import state_machine
from numba_spirv.targets import TARGETS

THREADS = 64


@spirv.jit(device=True)
def quicksort(a, low, high):
    if low < high:
        split = low
        for i in range(low, high + 1):
            if a[i] <= a[high]:
                a[i], a[split] = a[split], a[i]
                split += 1
        quicksort(a, low, split - 2)
        quicksort(a, split, high)


def kernel_of(body):
    scope = globals() | {"atomic": spirv.atomic, "fence": spirv.threadfence}
    lines = body if body.startswith("\n") else f"\n        {body}"
    exec(f"def kernel(a, b, real, total):\n        t = spirv.threadIdx.x{lines}", scope)
    return spirv.jit(scope["kernel"])


@pytest.mark.parametrize(
    ("name", "target"),
    [*((name, None) for name in WAITS), *((x, "xe-hpg") for x in WAITS if "cycle" in x)],
)
def test_every_thread_gets_its_turn(hold_to, name, target):
    hold_to(target)
    kernel, total = kernel_of(WAITS[name]), np.zeros(1, np.int64)
    a, b = np.zeros((2, THREADS), np.int32)
    kernel[1, THREADS](a, b, np.zeros(1, np.float32), total)
    assert total[0] == THREADS


def llvm_of(kernel):
    argtypes = int32[::1], int32[::1], float32[::1], int64[::1]
    facts = LaunchFacts(linear_block=True)
    return show_stage(kernel, argtypes, TARGETS["xe-hpc"], facts, "llvm")


@pytest.mark.parametrize("name", ORDINARY)
def test_loops_that_end_by_themselves_meet_no_barrier_on_a_gpu(name):
    text = llvm_of(kernel_of(ORDINARY[name]))
    assert text.count("@_Z7barrierj") == (2 if "syncthreads" in ORDINARY[name] else 0)
    assert ("sub_group_ballot" in text) == (name not in PROVED_TO_END)


def test_a_loop_that_outlasts_its_budget_goes_on_where_it_was():
    @spirv.jit
    def walk(links, out):
        t = spirv.threadIdx.x
        seen = spirv.local.array(4, int64)
        seen[:] = t
        for lap in range(3):
            x, row = t * 50 + lap, out[t]
            while links[x] >= 0:
                seen[x & 3] += x
                x = links[x]
            row[lap] = seen[lap] + spirv.shfl_xor_sync(-1, t, 1)
        spirv.syncthreads()
        links[t] = out[-1 - t, 0]

    links, out = np.r_[1:4000, -1], np.zeros((THREADS, 3), np.int64)
    walk[1, THREADS](links, out)
    visits = np.arange(3999)
    for t, lap in np.ndindex(out.shape):
        sums = (visits[(visits >= t * 50 + k) & (visits & 3 == lap)].sum() for k in range(lap + 1))
        assert out[t, lap] == t + sum(sums) + (t ^ 1)
    assert links[:THREADS].tolist() == out[::-1, 0].tolist()


@pytest.mark.parametrize("waits", ["in the helper", "around the helper"])
def test_a_wait_in_a_helper_that_is_too_large_to_inline(monkeypatch, waits):
    monkeypatch.setattr(inline, "_ARRAY_GROWTH", 0)

    @spirv.jit(device=True)
    def look(a, slot, t):
        return a[slot] == 63 - t

    @spirv.jit(device=True)
    def take_turn(a, slot, t):
        kept = spirv.local.array(2, int64)
        kept[t & 1] = t
        while not look(a, slot, t):
            pass
        a[slot + 2] = (a[slot + 2] * 3 + kept[t & 1]) % 1009
        a[slot] += look(a, slot, t)

    @spirv.jit
    def in_the_helper(a):
        take_turn(a, 0, spirv.threadIdx.x)
        take_turn(a, 1, spirv.threadIdx.x)

    @spirv.jit
    def around_the_helper(a):
        for slot in range(2):
            take_turn(a, slot, spirv.threadIdx.x)

    a = np.zeros(4, np.int64)
    (in_the_helper if waits == "in the helper" else around_the_helper)[1, THREADS](a)
    in_order = functools.reduce(lambda total, t: (total * 3 + t) % 1009, range(THREADS)[::-1])
    assert a.tolist() == [THREADS, THREADS, in_order, in_order]


@pytest.mark.parametrize("name", ["ticket", "integer flag", "sequence lock", "plain turns"])
def test_a_warp_runs_in_step_between_two_locks(name):
    exchange = """
        s = spirv.shared.array(64, int32)
        s[t] = t
        b[t] = s[t ^ 5]"""
    second = WAITS[name].replace("a[0]", "a[2]").replace("(a, 0", "(a, 2").replace("(a, 1", "(a, 3")
    # One warp can hold the second lock while another holds the first.
    second = second.replace("total[0]", "total[1]").replace("(total, 0", "(total, 1")
    a, b = np.zeros((2, THREADS), np.int32)
    total = np.zeros(2, np.int64)
    kernel_of(WAITS[name] + exchange + second)[1, THREADS](a, b, np.zeros(1, np.float32), total)
    assert total.tolist() == [THREADS, THREADS]
    assert b.tolist() == (np.arange(THREADS) ^ 5).tolist()


def test_lanes_give_up_gathering_for_a_lane_that_waits_on_them(monkeypatch):
    monkeypatch.setattr(state_machine, "_PATIENCE", 100)
    body = """
        s = spirv.shared.array(64, int32)
        if t > 0:
            while a[0] == 0:
                fence()
        s[t] = 1
        b[t] = s[t ^ 5]
        a[0] = 1
        atomic.add(total, 0, 1)"""
    a, b = np.zeros((2, THREADS), np.int32)
    total = np.zeros(1, np.int64)
    kernel_of(body)[1, THREADS](a, b, np.zeros(1, np.float32), total)
    assert total[0] == THREADS


def test_one_thread_by_itself_needs_no_order_kept():
    body = """
        s = spirv.shared.array(64, int32)
        s[t] = a[t]
        spirv.syncthreads()
        if t {}:
            for i in range(2, 64):
                s[t] += s[i]
            a[t] = s[t]"""
    assert "volatile" not in llvm_of(kernel_of(body.format("== 0")))
    assert "volatile" in llvm_of(kernel_of(body.format("< 2")))


def test_lanes_that_leave_a_loop_of_waits_early_await_the_others_at_a_tile():
    @spirv.jit
    def kernel(table, tally, sheet, step):
        t, done = spirv.threadIdx.x, 0
        while done < t % 4:
            done, slot = done + 1, 2
            for i in range(t, 64, step):
                spirv.atomic.add(tally, 1, i)
            while True:
                found = spirv.atomic.cas(table, slot, 0, 2)
                if found == 0:
                    spirv.atomic.add(tally, 0, 1)
                if found == 0 or found == 2:
                    break
                slot = slot + 1 & 3
        spirv.matrix.store(sheet[t // 32], spirv.matrix.full((8, 8), np.float32(1)))

    tally, sheet = np.zeros(2, np.int64), np.zeros((2, 8, 8), np.float32)
    kernel[1, 64](np.zeros(4, np.int32), tally, sheet, 64)
    assert tally.tolist() == [1, sum(t * (t % 4) for t in range(64))] and sheet.all()


def test_a_grid_stride_loop_behind_a_wait():
    @spirv.jit
    def kernel(links, source, out):
        me, at, total = spirv.grid(1), 0, 0
        while at >= 0 and spirv.threadIdx.x < 63:
            at = links[spirv.blockIdx.x, at]
        links[spirv.blockIdx.x, 0] = -1
        for i in range(me, source.size, spirv.gridsize(1)):
            total += source[i]
        out[me] = total

    kernel[3, 64](np.zeros((3, 1), np.int32), source := np.arange(384), out := np.zeros(192, int))
    assert out.tolist() == source.reshape(2, 192).sum(axis=0).tolist()


def test_a_warp_gathers_after_a_shuffle_in_the_same_straight_code():
    @spirv.jit
    def kernel(turn, a, out):
        t = spirv.threadIdx.x
        while spirv.atomic.add(turn, 0, 0) != t:
            pass
        spirv.atomic.add(turn, 0, 1)
        a[t] = spirv.shfl_xor_sync(-1, t, 1)
        spirv.atomic.add(turn, 0, 1)
        out[t] = a[31 - t]

    kernel[1, 32](np.zeros(1, np.int32), np.zeros(32, np.int32), out := np.zeros(32, np.int32))
    assert out.tolist() == [31 - t ^ 1 for t in range(32)]
