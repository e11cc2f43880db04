"""Local arrays at indices in which threads differ, in blocks wider than the driver's vectors."""

import numpy as np
import pytest

from numba_spirv import spirv

PROGRAMS = {
    "sum": "t[abs(x) % 5 + 1] = 99; out[i, 0] = t[1]",
    "slice": "t[1:][x % 5] = 99; out[i, 0] = t[1]",
    "negative": "t[x % -5 - 2] = 99; out[i, 0] = t[3]",
    "row": "u = t.reshape(2, 4); u[1, x % 3] = 99; out[i, 0] = u[1, 0] + u[1, x % 4]",
    "load": "t[1] += t[0]; t[x & 7] = 99; out[i, 0] = t[abs(x) % 5 + 1] + t[1]",
    "count": """n = 0
    for k in range(6):
        if a[i, k] > 0:
            t[n + 1] = k
            n += 1
    out[i, 0] = t[1] + t[n]""",
    "exit": """j = 0
    while j < 6 and t[j] < 9:
        j += 1
    t[j + 1] = 99
    out[i, 0] = t[1]""",
    "sort": """for k in range(1, 8):
        v, j = t[k], k - 1
        while j >= 0 and t[j] > v:
            t[j + 1] = t[j]
            j -= 1
        t[j + 1] = v
    out[i, 0] = t[1] + 100 * t[6]""",
    "rounds": """for k in range((x & 3) + 1):
        WAIT
        t[x % -5 + 4] = k
        out[i, 0] += t[1]""",
}


def define(header, program, array, wait, dtype):
    start = f"t, x = {array}(8, dtype), a[i, 0]; t[:] = a[i]"
    names = {"spirv": spirv, "np": np, "dtype": dtype}
    exec(f"def function{header}\n    {start}\n    {program.replace('WAIT', wait)}", names)
    return names["function"]


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
@pytest.mark.parametrize("name", PROGRAMS)
def test_indices_of_each_thread(name, dtype, run_each_way):
    header, program = "(a, out):\n    i = spirv.grid(1)", PROGRAMS[name]
    kernel = define(header, program, "spirv.local.array", "spirv.syncthreads()", dtype)
    thread = define("(a, out, i):", program, "np.empty", "pass", dtype)
    a = np.random.default_rng(0).integers(-20, 20, (64, 8))
    out, expected = np.zeros((2, 64, 1))
    out = run_each_way(kernel, a, out, threads=64, block=32)
    for i in range(64):
        thread(a, expected, i)
    assert out.tolist() == expected.tolist()


def filled_with(dtype, value):
    def look_up(places, out):
        table = spirv.local.array(20, dtype)
        table[:] = value
        out[spirv.grid(1)] = table[places[spirv.grid(1)]]

    return look_up


@pytest.mark.parametrize(
    "dtype, value", [(np.float32, 0), (np.int64, -1), (np.uint8, 7), (np.int16, 257)]
)
def test_an_array_that_is_only_filled(dtype, value, run_each_way):
    places, out = np.arange(64) * 7 % 20, np.ones(64, dtype)
    out = run_each_way(filled_with(dtype, value), places, out, threads=64, block=64)
    assert out.tolist() == [value] * 64


def read_in_a_loop(n, out):
    table = spirv.local.array(20, np.int32)
    table[:] = -1
    total = 0
    for k in range(n):
        total += table[k]
    out[spirv.grid(1)] = total


def filled_item_by_item(out):
    t = spirv.local.array(8, np.int32)
    t[0] = t[1] = t[2] = t[3] = t[4] = t[5] = t[6] = t[7] = -1
    out[spirv.grid(1)] = t[out[spirv.grid(1)] % 8]


def store_at_a_sum(out):
    i, table = spirv.grid(1), spirv.local.array(8, np.int32)
    table[:] = i
    table[out[i] % 5 + 1] = -1
    out[i] = table[1]


THREADS = np.arange(64)
#: A kernel, its arguments, and the right answer. A fill of zeros could be right by chance.
FAULTS = {
    "filled": (filled_with(np.int32, -1), [THREADS * 7 % 20, THREADS], np.full(64, -1)),
    "filled, read in a loop": (read_in_a_loop, [17, THREADS], np.full(64, -17)),
    "filled item by item": (filled_item_by_item, [THREADS], np.full(64, -1)),
    "index is a sum": (store_at_a_sum, [THREADS], np.where(THREADS % 5, THREADS, -1)),
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_faults(name, run_on_faulty_driver, switch_off):
    kernel, arguments, expected = FAULTS[name]
    assert np.array_equal(run_on_faulty_driver(kernel, *arguments, threads=64, block=32), expected)
    switch_off("protect-local-arrays")
    out = run_on_faulty_driver(kernel, *arguments, threads=64, block=32)
    assert not np.array_equal(out, expected)


def test_a_far_index_in_a_branch_that_no_thread_takes(run_on_faulty_driver):
    """The driver does not always read there, so protect_local_arrays.mlir checks for the clamp."""

    def kernel(out):
        i, table = spirv.grid(1), spirv.local.array(6, np.float32)
        far = out[64]
        for j in range(6):
            table[j] = out[i] + j
        chosen = np.float32(1)
        if out[i] < 0:
            chosen = table[far]
        out[i] = chosen + table[i % 6]

    given = np.append(THREADS, 10**12)
    out = run_on_faulty_driver(kernel, given, threads=64, block=32)
    assert out[:64].tolist() == (1 + THREADS + THREADS % 6).tolist()


def test_no_store_is_volatile(monkeypatch, tmp_path):
    """One byte stored so in an array of int32 ends the process in Intel's GPU compiler 2.40."""

    def store_tuples(a):
        a[3] = (9, 8, 7, 6)
        a[4] = (0, 0, 0, 0)

    monkeypatch.setenv("NUMBA_SPIRV_DUMP", str(tmp_path))
    spirv.compile_spirv(store_tuples, "void(int32[:, :, ::1])")
    text = next(tmp_path.glob("*.ll")).read_text()
    assert "alloca" in text and "volatile" not in text
