"""One small kernel for each kind of fault that the random kernels have found."""

import numpy as np
import pytest
from numba import float32, int8, int32, int64, uint8, uint16

from numba_spirv import spirv

pytestmark = pytest.mark.usefixtures("both_index_widths")


def test_unsigned_arguments_with_the_top_bit_set():
    @spirv.jit
    def kernel(out, byte, short):
        out[0] = byte >= 128
        out[1] = short >= 32768
        out[2] = byte // 3 + short

    out = np.zeros(3, np.int64)
    kernel[1, 1](out, np.uint8(254), np.uint16(65000))
    assert out.tolist() == [1, 1, 254 // 3 + 65000]


def test_narrowing_and_then_widening_less():
    @spirv.jit
    def kernel(numbers, shorts, words):
        i = spirv.grid(1)
        shorts[i, 0] = uint8(numbers[i])
        shorts[i, 1] = uint8(int32(numbers[i] >> 1))
        words[i, 0] = uint8(numbers[i])
        words[i, 1] = uint16(numbers[i])

    numbers = np.array([-1, 2**40 + 40000, 255, -(2**33) + 7])
    shorts, words = np.zeros((4, 2), np.int16), np.zeros((4, 2), np.int32)
    kernel[1, 4](numbers, shorts, words)
    np.testing.assert_array_equal(shorts.T, [numbers & 255, numbers >> 1 & 255])
    np.testing.assert_array_equal(words.T, [numbers & 255, numbers & 65535])


def test_adjacent_barriers_both_count():
    @spirv.jit
    def kernel(out):
        i = spirv.threadIdx.x
        shared = spirv.shared.array(8, int64)
        shared[i] = 0
        if i < 4:
            spirv.syncthreads()
            shared[i] = i + 10
            spirv.syncthreads()
        else:
            spirv.syncthreads()
            spirv.syncthreads()
            out[i] = shared[i - 4]
            shared[i - 4] = -1
        spirv.syncthreads()
        if i < 4:
            out[i] = shared[i]

    out = np.zeros(8, np.int64)
    kernel[1, 8](out)
    assert out.tolist() == [-1, -1, -1, -1, 10, 11, 12, 13]


def test_local_arrays_that_are_only_filled():
    @spirv.jit
    def kernel(out, places, byte):
        i = spirv.grid(1)
        zeros = spirv.local.array(20, float32)
        zeros[:] = 0
        same = spirv.local.array(20, uint8)
        same[:] = byte
        out[0, i] = zeros[places[i]]
        out[1, i] = same[places[i]]

    out = np.ones((2, 32), np.float32)
    kernel[2, 16](out, np.arange(32) % 20, 7)
    assert out.tolist() == [[0] * 32, [7] * 32]


def test_shift_of_a_loaded_value_in_a_branch_that_cannot_run():
    @spirv.jit
    def kernel(numbers, out):
        x = numbers[0]
        if (x & 7) > 9:
            x >>= 1
        out[0] = x // 3

    out = np.zeros(1, np.int64)
    kernel[1, 1](np.array([-100]), out)
    assert out[0] == -100 // 3


def test_array_that_only_an_overlapping_assignment_writes():
    @spirv.jit
    def kernel(rows):
        row = rows[spirv.grid(1)]
        row[::-1] = row

    rows = np.arange(24).reshape(2, 3, 4)
    expected = rows[:, ::-1].copy()
    kernel[1, 2](rows)
    np.testing.assert_array_equal(rows, expected)


def test_divergent_barriers_after_many_uniform_ones():
    @spirv.jit
    def kernel(flags, seen, finished):
        lane, i = spirv.threadIdx.x, spirv.grid(1)
        shared = spirv.shared.array(12, int64)
        shared[lane] = i
        spirv.syncthreads()
        flag = flags[i]
        shared[lane] = 1 + lane
        spirv.syncthreads()
        spirv.syncthreads()
        shared[lane] = 1 + lane
        spirv.syncthreads()
        neighbour = shared[lane - 1]
        spirv.syncthreads()
        shared[lane] = 1 + lane
        spirv.syncthreads()
        spirv.syncthreads()
        if flag > 1:
            seen[i] = neighbour
            shared[lane] = 1 + lane
            spirv.syncthreads()
            spirv.syncthreads()
            finished[i] = 1
        else:
            spirv.syncthreads()
            spirv.syncthreads()

    taken = np.array([digit == "1" for digit in "000011101010100011110110"])
    seen, finished = np.zeros(24, np.int64), np.zeros(24, np.int32)
    kernel[2, 12](2 * taken, seen, finished)
    np.testing.assert_array_equal(seen, taken * ((np.arange(24) - 1) % 12 + 1))
    np.testing.assert_array_equal(finished, taken)


@pytest.mark.parametrize("shift", [lambda x: x << (x & 15), lambda x: x * (1 << (x & 15))])
def test_loop_bound_that_a_shift_overflows(shift):
    on_device = spirv.jit(shift, device=True)

    @spirv.jit
    def kernel(numbers, last, turns):
        me = spirv.grid(1)
        for i in range(int32(on_device(numbers[me]))):
            if i > last[me]:
                break
            turns[me] += 1

    numbers = np.random.default_rng(0).integers(-(2**62), 2**62, 256)
    last, turns = np.full(256, 5), np.zeros(256, np.int64)
    kernel[4, 64](numbers, last, turns)
    np.testing.assert_array_equal(turns, np.int32(shift(numbers)).clip(0, 6))


def test_local_array_index_that_only_an_untaken_branch_would_use():
    @spirv.jit
    def kernel(numbers, far):
        me = spirv.grid(1)
        window = spirv.local.array(6, float32)
        for j in range(6):
            window[j] = numbers[me] + j
        chosen = float32(1)
        if numbers[me] < 0:
            chosen = window[far]
        numbers[me] = chosen + window[far % 6]

    numbers = np.arange(64)
    kernel[2, 32](numbers, 10**12)
    np.testing.assert_array_equal(numbers, np.arange(64) + 1 + 10**12 % 6)


def test_widening_with_a_sign_and_then_without():
    @spirv.jit
    def kernel(numbers):
        i = spirv.grid(1)
        numbers[i] += int64(uint16(int8(numbers[i])))

    numbers = np.arange(64) * 9
    expected = numbers + numbers.astype(np.int8).astype(np.uint16)
    kernel[1, 64](numbers)
    assert numbers.tolist() == expected.tolist()


def test_a_value_that_is_next_read_two_loops_further_out():
    def total(numbers, turns, mine):
        found = 0
        for number in numbers:
            for turn in range(turns):
                found += turn
            if number % 2 == 0:
                mine += 1
                break
            found = number
        return found + mine

    on_device = spirv.jit(total)

    @spirv.jit
    def kernel(out, numbers, turns):
        i = spirv.grid(1)
        out[i] = on_device(numbers, turns, out[i])

    out, numbers = np.arange(64), np.array([3, 5, 2, 1])
    kernel[1, 64](out, numbers, 6)
    assert out.tolist() == [total(numbers, 6, mine) for mine in range(64)]


def test_a_shift_that_idle_lanes_could_not_make():
    @spirv.jit
    def kernel(out):
        x, y, z = spirv.threadIdx.x, spirv.threadIdx.y, spirv.threadIdx.z
        thread, lane = x + spirv.blockDim.x * (y + spirv.blockDim.y * z), int64(spirv.laneid)
        size = spirv.blockDim.x * spirv.blockDim.y * spirv.blockDim.z
        present = (1 << min(32, size - (thread - lane))) - 1
        spirv.syncwarp()
        found = 0
        if lane < 3 or present >> (lane - 3) & 1:
            found = 1
        out[thread] = found

    out = np.zeros(32, np.int64)
    kernel[1, (4, 4, 2)](out)
    assert out.tolist() == [1] * 32


def test_casts_that_meet_once_a_choice_is_folded():
    @spirv.jit
    def kernel(out, numbers):
        i = spirv.grid(1)
        byte = int32(int8(numbers[i]))
        out[i] = uint16(byte) if byte > 1 else uint16(byte)  # noqa: RUF034

    numbers, out = np.arange(-32, 32) * 37, np.zeros(64, np.int64)
    kernel[1, 64](out, numbers)
    np.testing.assert_array_equal(out, numbers.astype(np.int8).astype(np.uint16))


def test_a_state_machine_with_a_loop_in_one_state():
    def run(table, turns, mine):
        total, state = 1, 0
        for turn in range(turns + 3):
            if state == 0:
                for _ in range(turns + 3):
                    pass
                state = 2
            elif state == 1:
                total += (mine + table[turn & 7]) & 15
            elif state == 2 and table[turns & 7] < 4:
                state = 1
        return total

    on_device = spirv.jit(run)

    @spirv.jit
    def kernel(out, table, turns):
        out[spirv.grid(1)] = on_device(table, turns, spirv.grid(1))

    out, table = np.zeros(94, np.int64), np.arange(8) % 3
    kernel[2, 47](out, table, 5)
    assert out.tolist() == [run(table, 5, mine) for mine in range(94)]
