"""With boundscheck, every kind of access is checked, and a bad one is not carried out."""

import numpy as np
import pytest
from array_oracle import define

from numba_spirv import spirv

RECORD = np.dtype([("x", "i4"), ("n", "i4", 3)])
# Each reaches 3 items, so 3 and -4 are the nearest bad indices.
ACCESSES = [
    "a[1, i] = 1",
    "a[i][0] = 1",
    "a[i, :] = 1",
    "a[..., i][:] = 1",
    "a[None, i, 1:].fill(1)",
    "a[0, 0] = a.T[::-1, 0][i]",
    "a.ravel()[2:5][i] += 1",
    "a[:, 1].flat[i] = 1",
    "a[0, 0] = a[:1].flat[i]",
    "a[1].view(np.float32)[i] = 1",
    "a.ravel()[:6].view(spirv.int32x2)[i] = spirv.int32x2(1, 1)",
    "common[i] = 1",
    "a[0, 0] = own[i, 0]",
    "spirv.shared.array(0, np.int32)[i] = 1",
    "a[0, 0] = TABLE[i]",
    "spirv.atomic.add(a, (1, i), 1)",
    "spirv.atomic.max(common, i, 1)",
    "spirv.atomic.cas(a[1], i, 0, 1)",
    "r[i].x = 1",
    "r[1].n[i] = 1",
    "r['x'][i] = 1",
    "r[i] = r[0]",
    "poke(a[1], i)",
]


@spirv.jit(device=True)
def poke(row, i):
    row[i] = 1


def test_every_kind_of_access(both_index_widths):
    lines = ["common, own = spirv.shared.array(3, np.int32), spirv.local.array((3, 2), np.int32)"]
    lines += [f"if kind == {kind}: {access}" for kind, access in enumerate(ACCESSES)]
    function = define("\n".join(lines), ["a", "r", "kind", "i"], TABLE=np.ones(3), poke=poke)
    kernel = spirv.jit(boundscheck=True)(function)[1, 1, 0, 12]
    memory, records = spirv.managed_array((5, 3), np.int32), spirv.managed_array(5, RECORD)
    for kind, access in enumerate(ACCESSES):
        memory[:] = records[:] = 0
        line = poke.py_func.__code__.co_firstlineno + 2 if "poke" in access else kind + 4
        for i in (3, -4, 2**32, -(2**63)):
            with pytest.raises(IndexError, match=rf"(?s)index .*{i}.* shape \(.*line {line},"):
                kernel(memory[1:4], records[1:4], kind, i)
                spirv.synchronize()
        assert not memory.any() and not records.view(np.int32).any(), access
        for i in (2, -3):
            kernel(memory[1:4], records[1:4], kind, i)
        spirv.synchronize()


@pytest.mark.parametrize("index", [np.uint8(200), np.uint64(2**64 - 1), np.int8(-100)])
def test_narrow_and_unsigned_indices(index):
    kernel = spirv.jit(boundscheck=True)(define("a[i] = 1", ["a", "i"]))
    with pytest.raises(IndexError, match=f"index {index} is out"):
        kernel[1, 1](np.zeros(99), index)


def test_an_empty_array_has_no_valid_index():
    kernel = spirv.jit(boundscheck=True)(define("spirv.atomic.compare_and_swap(a, 0, 1)", ["a"]))
    with pytest.raises(IndexError, match=r"index 0 is out of bounds for shape \(0,\)"):
        kernel[1, 1](np.zeros(0, np.int32))


def test_a_misaligned_atomic_is_reported():
    body = "spirv.atomic.add(a[i : i + 8].view(np.int64), 0, 1)"
    kernel, a = spirv.jit(boundscheck=True)(define(body, ["a", "i"])), np.zeros(2, np.int64)
    with pytest.raises(ValueError, match="multiple of 8"):
        kernel[1, 1](a.view(np.uint8), 4)
    kernel[1, 1](a.view(np.uint8), 8)
    assert a.tolist() == [0, 1]


def test_the_error_names_the_thread_and_does_not_hang_a_barrier():
    @spirv.jit(boundscheck=True)
    def shifted(out):
        tile, t = spirv.shared.array(64, np.int32), spirv.threadIdx.x
        tile[t + spirv.blockIdx.x] = t
        spirv.syncthreads()
        out[t] = tile[t]

    with pytest.raises(IndexError, match=r"block \(1, 0, 0\), thread \(63, 0, 0\)"):
        shifted[2, 64](np.zeros(64))
