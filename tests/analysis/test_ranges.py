"""The range analysis: what it removes, and the cases in which it must not."""

import types

import numpy as np
import pytest
from numba import int32, int64, njit, uint8, uint16, uint32

from numba_spirv import spirv

pytestmark = pytest.mark.usefixtures("both_index_widths")

THREADS = 24


def launch(body, a, n):
    """Calls `body(a, i, n)` in each thread, checks it against Python, and returns the flat IR."""
    device_body = spirv.jit(body)

    @spirv.jit
    def kernel(a, n, out):
        i = spirv.blockIdx.x * spirv.blockDim.x + spirv.threadIdx.x
        if i < out.size:
            out[i] = device_body(a, i, n)

    out = np.zeros(THREADS, np.int64)
    kernel[4, 8](a, n, out)
    with np.errstate(over="ignore"):
        assert out.tolist() == [body(a, i, n) for i in np.arange(THREADS)]
    (text,) = kernel.inspect_mlir(stage="flat").values()
    return text


def functions_of(namespace):
    found = [value for value in vars(namespace).values() if isinstance(value, types.FunctionType)]
    return pytest.mark.parametrize("body", found, ids=lambda function: function.__name__)


@njit
def interior(i, n):
    return 0 < i < n


class NeverNegative:
    def guarded_neighbour(a, i, n):
        return a[i - 1] if i > 0 else 0

    def not_equal_to_zero(a, i, n):
        if i == 0 or i == n:
            return 0
        return a[i - 1]

    def guard_kept_in_a_variable(a, i, n):
        inside = interior(i, n)
        return a[i - 1] + a[n - i] if inside else 0

    def one_variable_above_another(a, i, n):
        return a[i - n] if i >= n else a[n - 1 - i]

    def window(a, i, n):
        total = 0
        if i >= n:
            for k in range(n):
                total += a[i - n + k]
        return total

    def clamped(a, i, n):
        j = i - 2
        if j < 0:
            j = 0
        return a[j] + a[max(i - n, 0)]

    def grid_stride(a, i, n):
        total = 0
        for j in range(i, a.size, n + 1):
            total += a[j]
        return total

    def while_loop(a, i, n):
        total = 0
        while i < a.size:
            total += a[i]
            i += n + 1
        return total

    def countdown(a, i, n):
        total = 0
        for j in range(n - 1, -1, -1):
            total = total * 3 + a[j]
        return total

    def halving(a, i, n):
        total, step = 0, 16
        while step > 0:
            total += a[i + step]
            step //= 2
        return total

    def counter_with_no_bound(a, i, n):
        j = 0
        while a[j] < i:
            j += 1
        return j

    def relative_to_the_start_of_a_loop(a, i, n):
        total = 0
        for j in range(i + 1, a.size):
            total += a[j - i - 1]
        return total

    def centred_window(a, i, n):
        total = 0
        if n <= i < a.size - n:
            for j in range(-n, n + 1):
                total += a[i + j]
        return total

    def row_above(a, i, n):
        row = i // 4
        at = row * n + i % 4
        return a[at - n] if row > 0 else 0

    def row_and_column(a, i, n):
        return a[i // 5 * n + i % 5]

    def slice_under_a_guard(a, i, n):
        total = 0
        if i + n <= a.size:
            for x in a[i : i + n]:
                total += x
        return total


@functions_of(NeverNegative)
def test_no_wrap_is_left(body):
    text = launch(body, np.arange(100) * 3, 7)
    assert "index_wrap" not in text
    assert "gpu.global_id" in text and "gpu.block_id" not in text


class MayBeNegative:
    def unguarded(a, i, n):
        return a[i - 1]

    def guard_off_by_one(a, i, n):
        return a[i - 2] if i > 0 else 0

    def guard_joined_by_or(a, i, n):
        inside = i > 3 or n > 3
        return a[i - 4] if inside else 0

    def after_the_guard(a, i, n):
        total = 0
        if i > 0:
            total = a[i - 1]
        return total + a[i - 1]

    def descending_past_zero(a, i, n):
        total = 0
        for j in range(3, -4, -1):
            total = total * 2 + a[j + i]
        return total

    def sign_flips_in_a_loop(a, i, n):
        j, total = i, 0
        for _ in range(5):
            total += a[j]
            j = -j
        return total

    def becomes_negative_late(a, i, n):
        x = y = z = 0
        for _ in range(i):
            x, y, z = y, z, z - 1
        return a[x]

    def window_wider_than_its_guard(a, i, n):
        total = 0
        if n <= i:
            for j in range(-n - 1, n):
                total += a[i + j]
        return total

    def two_rows_above(a, i, n):
        row = i // 4
        return a[row * n + i % 4 - 2 * n] if row > 0 else 0

    def from_memory(a, i, n):
        return a[a[i] - 40]

    def product_wraps(a, i, n):
        return a[(i * 2**62) >> 62]

    def narrowing_wraps(a, i, n):
        return a[int32(i * 2**30) >> 29]

    def doubling_wraps(a, i, n):
        x = int64(1)
        for _ in range(40 + i):
            x *= 2
        return a[x >> 60]

    def large_steps_wrap(a, i, n):
        x = int64(0)
        for _ in range(i):
            x += 2**60
        return a[x >> 60]

    def unsigned_guard(a, i, n):
        return a[i - 5] if uint32(i - 5) > uint32(3) else 0

    def negative_floor_division(a, i, n):
        return a[(i - 12) // 5] + a[(i - 12) % -7] + (i - n) // (n - 20) + (n - i) % 3

    def slice_bounds(a, i, n):
        part = a[i - 12 : n - i]
        return len(part) * 1000 + (part[-1] if len(part) else 0)

    def past_32_bits(a, i, n):
        x = i * 2**29 + n
        return x // 3 + x % (2**31 + 5) + (x > 2**31) + (x >> 31) + int64(float(x))

    def sum_outgrows_32_bits(a, i, n):
        total = 0
        for k in range(i):
            total += 2**28 + k
        return total + a[total % 50]


@pytest.mark.parametrize("n", [7, -3])
@functions_of(MayBeNegative)
def test_results_stay_right(body, n):
    launch(body, np.arange(100) * 3, n)


def test_periodic_index_has_no_wrap():
    text = launch(lambda a, i, n: a[(i - 1) % a.size], np.arange(100), 0)
    assert "index_wrap" not in text


def test_floor_division_of_positive_numbers_is_plain():
    text = launch(lambda a, i, n: i // 7 + i % 3, np.arange(3), 0)
    assert "arith.select" not in text and "arith.divsi" not in text


def test_a_launch_that_breaks_the_facts_gets_another_variant():
    @spirv.jit
    def pick(a, k, out):
        out[spirv.threadIdx.y] = a[k % 1000 if k > 10 else k] + k // 3

    a = np.arange(1000)
    for k, rows in [(5, 1), (-5, 1), (2**40 + 7, 1), (5, 3), (2**31, 2), (4, 1)]:
        out = np.zeros(rows, np.int64)
        pick[1, (1, rows)](a, k, out)
        assert out.tolist() == [a[k % 1000 if k > 10 else k] + k // 3] * rows


def test_gpus_get_32_bit_loops(hold_to):
    hold_to("xe-hpg")
    text = launch(NeverNegative.grid_stride, np.arange(100), 7)
    assert text.count("arith.addi") == 1 + text.count("overflow<nsw> : i32")


def test_positions_past_2_to_the_31():
    if spirv.get_current_device().target.max_allocation < 2**31 + 4096:
        pytest.skip("the device cannot hold the array")

    @spirv.jit
    def mark_tail(a, rows):
        i = spirv.blockIdx.x * spirv.blockDim.x + spirv.threadIdx.x
        if i >= a.size - 3:
            a[i] = i - 2**31 - 4000
            rows[-1, i - a.size - 3] = 7

    a = spirv.device_array(2**31 + 4096, np.uint8)
    mark_tail[a.size // 1024, 1024](a, a.reshape(-1, 4096))
    assert a[-6:].copy_to_host().tolist() == [7, 7, 7, 93, 94, 95]


def test_small_unsigned_arguments_with_their_top_bit_set():
    @spirv.jit
    def widen(byte, word, out):
        out[0], out[1] = byte >= 128, word // 2

    out = np.zeros(2, np.int64)
    widen[1, 1](np.uint8(254), np.uint16(60000), out)
    assert out.tolist() == [1, 30000]


def test_narrowing_and_then_widening():
    @spirv.jit
    def low_bits(a, words, halves):
        words[0], words[1], halves[0] = uint16(a[0]), uint8(a[0]), uint8(int32(a[0]))

    words, halves = np.zeros(2, np.uint32), np.zeros(1, np.uint16)
    low_bits[1, 1](np.array([-0x123456789]), words, halves)
    assert [*words, *halves] == [-0x123456789 % 2**bits for bits in (16, 8, 8)]


def test_loops_that_turn_out_to_be_dead():
    @spirv.jit
    def skip(a):
        for i in range(spirv.threadIdx.x):
            if i < 0 or float(2) > 2.5:
                for j in range(a.size):
                    for k in range(j):
                        a[k] += 1
            a[i] = 7

    a = np.zeros(4, np.int64)
    skip[1, 3](a)
    assert a.tolist() == [7, 7, 0, 0]
