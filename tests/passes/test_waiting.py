"""A thread that waits for another of its block gets its answer, and other loops stay plain."""

import numpy as np
import pytest
from numba import float32, int32, int64

from numba_spirv import spirv
from numba_spirv.abi import LaunchFacts
from numba_spirv.compiler import show_stage
from numba_spirv.targets import TARGETS

THREADS = 64
#: In each, every thread `t` adds 1 to `total[0]`. All arrays start as zeros.
WAITS = {
    "integer flag": """
        done = 0
        while done == 0:
            if atomic.cas(a, 0, 0, 1) == 0:
                fence(); total[0] += 1; fence()
                atomic.exch(a, 0, 0)
                done = 1""",
    "flag in a local array": """
        done = spirv.local.array(2, int32)
        done[t % 2] = 0
        while done[t % 2] == 0:
            done[t % 2] = atomic.cas(a, 0, 0, 1) == 0
        fence(); total[0] += 1; fence()
        atomic.exch(a, 0, 0)""",
    "ticket": """
        mine = atomic.add(a, 1, 1)
        while a[0] != mine:
            fence()
        total[0] += 1; fence()
        atomic.add(a, 0, 1)""",
    "plain turns": """
        while a[0] != 63 - t:
            pass
        total[0] += 1
        a[0] += 1""",
    "plain turns inside the loop": """
        done = False
        while not done:
            if a[0] == 63 - t:
                total[0] += 1
                a[0] += 1
                done = True""",
    "rotated load": """
        seen = a[0]
        while seen != 63 - t:
            seen = a[0]
        total[0] += 1
        a[0] = seen + 1""",
    "time-out": """
        for _ in range(1000):
            if a[0] == 63 - t:
                break
        else:
            return
        total[0] += 1
        a[0] += 1""",
    "moving slot": """
        slot = t % 3
        while atomic.cas(a, slot, 0, 1) != 0:
            slot = (slot + 1) % 3
        atomic.add(total, 0, 1)
        atomic.cas(a, slot, 1, 0)""",
    "slot that starts again": """
        slot = 0
        while t < 63 and a[slot] == 0:
            slot += 1
            if slot == 5:
                slot = 0
        a[3] = 1
        atomic.add(total, 0, 1)""",
    "each flag in turn": """
        i = t + 1
        while i < 64:
            i += a[i]
        total[0] += 1
        a[t] = 1""",
    "all flags at once": """
        while True:
            ready = 0
            for i in range(t + 1, 64):
                ready += a[i]
            if ready == 63 - t:
                break
        total[0] += 1
        a[t] = 1""",
    "own flag raised in every turn": """
        while True:
            a[t] = 1
            ready = 0
            for i in range(64):
                ready += a[i]
            if ready == 64:
                break
        atomic.add(total, 0, 1)""",
    "flags beside the slots": """
        slot = 0
        while t < 63 and a[slot] == 0:
            a[10 + slot] = 1
            slot = (slot + 1) % 5
        a[3] = 1
        atomic.add(total, 0, 1)""",
    "a count of turns beside the slots": """
        slot = 0
        while t < 63 and a[slot] == 0:
            a[10] += 1
            slot = (slot + 1) & 3
        a[3] = 1
        atomic.add(total, 0, 1)""",
    "mailboxes": """
        got = t == 63
        while got < 1:
            for j in range(64):
                if a[j] and j == t:
                    a[j] = 0
                    got += 1
        total[0] += 1
        a[t - 1] = 1""",
    "a few tries at several slots": """
        slot = t % 3
        for _ in range(1000):
            if atomic.cas(a, slot, 0, 1) == 0:
                break
            slot = (slot + 1) % 3
        else:
            return
        atomic.add(total, 0, 1)
        a[slot] = 0""",
    "semaphore": """
        while atomic.add(a, 0, 1) >= 40:
            atomic.sub(a, 0, 1)
            while a[0] >= 40:
                pass
        atomic.add(total, 0, 1)
        atomic.sub(a, 0, 1)""",
    "sequence lock": """
        while True:
            version = a[0] & ~1
            if atomic.cas(a, 0, version, version + 1) == version:
                break
        fence(); total[0] += 1; fence()
        atomic.add(a, 0, 1)""",
    "float flag": """
        while atomic.add(real, 0, 0) != 63 - t:
            pass
        total[0] += 1; fence()
        atomic.add(real, 0, 1)""",
    "warp operations under a lock": """
        while atomic.cas(a, 0, 0, 1) != 0:
            pass
        fence(); total[0] += spirv.shfl_sync(spirv.activemask(), 1, t % 32); fence()
        atomic.exch(a, 0, 0)""",
}
ORDINARY = {
    "early exit": """
        for i in range(t, 1000):
            if a[0]:
                break
            if b[i] == t:
                a[0] = 1""",
    "insertion sort": """
        row = a[t * 8 :]
        for i in range(1, 8):
            key, j = row[i], i
            while j > 0 and row[j - 1] > key:
                row[j] = row[j - 1]
                j -= 1
            row[j] = key""",
    "bubble sort": """
        row, swapped = a[t * 8 :], True
        while swapped:
            swapped = False
            for j in range(7):
                if row[j] > row[j + 1]:
                    row[j], row[j + 1] = row[j + 1], row[j]
                    swapped = True""",
    "partition": """
        i, j, pivot = b[t], b[t + 1], a[t]
        while i <= j:
            while a[i] < pivot:
                i += 1
            while a[j] > pivot:
                j -= 1
            if i <= j:
                a[i], a[j] = a[j], a[i]
                i += 1
                j -= 1""",
    "sift down": """
        i = t
        while True:
            largest = i
            if 2 * i + 1 < 64 and a[2 * i + 1] > a[largest]:
                largest = 2 * i + 1
            if largest == i:
                break
            a[i], a[largest] = a[largest], a[i]
            i = largest""",
    "binary search": """
        low, high = 0, a.size
        while high - low > 1:
            middle = (low + high) // 2
            if a[middle] <= t:
                low = middle
            else:
                high = middle
        a[low] = t""",
    "linked list": """
        x = t
        while a[x] != x:
            x = a[x]
        atomic.min(a, t, x)""",
    "hash table": """
        slot = b[t] % a.size
        while True:
            found = atomic.cas(a, slot, -1, b[t])
            if found == -1 or found == b[t]:
                break
            slot = (slot + 1) % a.size""",
    "shared hash table": """
        table = spirv.shared.array(64, int32)
        table[t] = 0
        spirv.syncthreads()
        slot = b[t] & 63
        while table[slot] != b[t] and atomic.cas(table, slot, 0, b[t]) != 0:
            slot = (slot + 1) & 63
        a[t] = slot""",
    "compare and swap": """
        old = a[0]
        assumed = old + 1
        while assumed != old:
            assumed = old
            old = atomic.cas(a, 0, assumed, assumed * 3)""",
    "compare and swap with a flag": """
        done = False
        while not done:
            old = a[0]
            done = atomic.cas(a, 0, old, old * 3) == old""",
    "maximum at an index from memory": """
        while True:
            old = a[b[t]]
            if old >= t or atomic.cas(a, b[t], old, t) == old:
                break""",
    "relaxation": """
        change = 1.0
        while change > 1e-3:
            change = 0.0
            for j in range(1, b[t]):
                new = (real[j - 1] + real[j + 1]) / 2
                change += abs(new - real[j])
                real[j] = new""",
    "float maximum": "total[t] = atomic.max(real, 0, t)",
    "float updates in a counted loop": """
        for i in range(t):
            atomic.max(real, 0, b[i])""",
    "recursive sort": "quicksort(a[t * 8 :], 0, 7)",
    "work queue": """
        while True:
            i = atomic.add(a, 0, 1)
            if i >= b.size:
                break
            b[i] = t""",
    "own element": """
        while a[t] > 1:
            if b[t] > 0:
                a[t] //= 2
            b[t] += 1""",
    "list with an end": """
        x = t
        while x >= 0 and not b[0]:
            x = a[x]
        a[t] = b[0] = x""",
}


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


@pytest.mark.parametrize("name", WAITS)
def test_every_thread_gets_its_turn(name):
    kernel, total = kernel_of(WAITS[name]), np.zeros(1, np.int64)
    # Before the launch, which would hang.
    assert ".rounds" in llvm_of(kernel)
    a, b = np.zeros((2, THREADS), np.int32)
    kernel[1, THREADS](a, b, np.zeros(1, np.float32), total)
    assert total[0] == THREADS


def llvm_of(kernel):
    argtypes = int32[::1], int32[::1], float32[::1], int64[::1]
    facts = LaunchFacts(linear_block=True)
    return show_stage(kernel, argtypes, TARGETS["xe-hpc"], facts, "llvm")


@pytest.mark.parametrize("name", ORDINARY)
def test_loops_that_end_by_themselves_stay_loops(name):
    text = llvm_of(kernel_of(ORDINARY[name]))
    assert text.count(".rounds") == 0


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
