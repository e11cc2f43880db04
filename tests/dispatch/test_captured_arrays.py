"""Global and closure device arrays are used in place."""

import os
import pickle
import subprocess
import sys
import types

import dpnp
import numpy as np
import pytest
from numba import float32

from numba_spirv import spirv

TABLE = spirv.to_device(np.arange(64, dtype=np.float32))


@spirv.jit(device=True)
def bump(i):
    TABLE[i] += 1
    return TABLE[i]


def test_a_global_is_live_and_writable_also_in_a_callee():
    @spirv.jit
    def kernel(out):
        i = spirv.grid(1)
        if i < TABLE.size:
            out[i] = TABLE[i] + bump(i)

    out = spirv.device_array(64, np.float32)
    for start in (0, 100):
        values = np.arange(start, start + 64, dtype=np.float32)
        TABLE.copy_to_device(values)
        kernel[3, 32](out)
        np.testing.assert_array_equal(out, 2 * values + 1)
        np.testing.assert_array_equal(TABLE, values + 1)
    assert sum(map(len, next(iter(kernel.overloads.values())).variants.values())) == 1


def test_views_records_tuples_and_module_attributes(both_index_widths):
    record = np.dtype([("tag", np.int8), ("x", np.float64)])
    host, items = np.arange(60).reshape(6, 10), np.zeros(5, record)
    matrix, records = spirv.to_device(host), spirv.to_device(items)
    pair, one, field = (matrix[::-2, 1::2], matrix[0]), records[4], records["x"]
    settings = types.ModuleType("settings")
    settings.COUNT = spirv.to_device(np.zeros(1, np.int32))

    @spirv.jit
    def kernel():
        i = spirv.grid(1)
        pair[0][-1, i] = pair[1][i] + pair[0][0, i]
        field[i] = i / 2
        one.tag = 7
        spirv.atomic.add(settings.COUNT, 0, 1)

    kernel[1, 5]()
    host[1, 1::2] = host[0, :5] + host[5, 1::2]
    items["x"], items["tag"][4] = np.arange(5) / 2, 7
    np.testing.assert_array_equal(matrix, host)
    np.testing.assert_array_equal(records.copy_to_host(), items)
    assert settings.COUNT[0] == 5


def test_it_may_overlap_an_argument():
    whole = spirv.to_device(np.arange(9))
    head = whole[:8]

    @spirv.jit
    def assign(target):
        target[:] = head

    apart = np.zeros(8, np.int64)
    assign[1, 1](apart)
    assign[1, 1](whole[1:])
    assert list(apart) == list(range(8))
    assert list(whole.copy_to_host()) == [0, *range(8)]


def test_a_dpnp_array_is_ordered_with_dpnp():
    values = dpnp.zeros(1000, dtype=np.float32)

    @spirv.jit
    def double():
        values[spirv.grid(1)] *= 2

    for _ in range(3):
        dpnp.add(values, 1, out=values)
        double[10, 100]()
    assert set(dpnp.asnumpy(values)) == {14}


def test_a_managed_array_is_live_and_a_copy_of_one_is_frozen():
    live = spirv.managed_array(2, np.int64)
    live[:] = 1
    frozen = live.copy()

    @spirv.jit
    def kernel():
        live[0] += live[1] + frozen[1]

    for value in (10, 100):
        live[1] = value
        kernel[1, 1]()
        spirv.synchronize()
        frozen[1] = value
    assert live[0] == 1 + (10 + 1) + (100 + 1)


def test_a_binary_for_other_launchers_is_refused():
    def kernel(out):
        out[0] = TABLE[0]

    with pytest.raises(spirv.CompileError, match="Pass the array as an argument"):
        spirv.compile_spirv(kernel, (float32[:],))


def test_a_pickle_keeps_one_array_for_all_its_users():
    counts = spirv.to_device(np.zeros(1, np.int64))

    @spirv.jit
    def count_down(n):
        if n:
            counts[0] += 1
            count_down(n - 1)

    @spirv.jit
    def double():
        counts[0] *= 2
        count_down(1)

    stored = pickle.dumps((count_down, double, counts))
    for _ in range(2):
        first, second, copy = pickle.loads(stored)
        first[1, 1](3)
        second[1, 1]()
        assert (copy[0], counts[0]) == (7, 0)


PROGRAM = """
import pickle, sys
import numpy as np
from numba_spirv import spirv

start, size = map(int, sys.argv[1:3])
A, B = (spirv.to_device(np.full(size, n)) for n in (start, 10 * start))

@spirv.jit(device=True)
def last():
    return B[-1] + B.size

@spirv.jit(cache=True)
def kernel(out):
    A[0] += 1
    out[0] = last() - A[0]

out = np.zeros(1, np.int64)
kernel[1, 1](out)
print(out[0], A[0], sum(kernel.stats.cache_hits.values()))
with open(sys.argv[3], "wb") as file:
    pickle.dump((kernel, A), file)
"""


def test_the_cache_binds_this_run_s_arrays_and_a_pickle_copies_them(tmp_path):
    script, stored = tmp_path / "program.py", tmp_path / "kernel.pickle"
    script.write_text(PROGRAM)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for start, size, hits in ((1, 4, 0), (2, 4, 1), (3, 5, 0)):
        command = [sys.executable, "-Werror", script, str(start), str(size), stored]
        printed = subprocess.check_output(command, env=environment, text=True)
        assert printed == f"{10 * start + size - (start + 1)} {start + 1} {hits}\n"
    kernel, a = pickle.loads(stored.read_bytes())
    out = np.zeros(1, np.int64)
    kernel[1, 1](out)
    assert (out[0], a[0]) == (30, 5)
