"""Loop versions and hints for the CPU's driver: where they must act, and not."""

import re

import numpy as np
import pytest

from numba_spirv import spirv


def llvm_of(kernel):
    (text,) = kernel.inspect_llvm().values()
    return text


def window_sums(a, before, after, out):
    i = spirv.grid(1)
    if i < out.size:
        window = a[i - before : i + after]
        k = 0
        for k in range(len(window)):
            out[i] += window[k]
        for value in a[i : i + after]:
            out[i] += value * k


@pytest.mark.parametrize("before, after", [(0, 5), (3, 4), (40, 70), (0, 0), (2, 2**29), (-3, 1)])
def test_windows_in_blocks_that_are_clamped_or_not(before, after):
    kernel, a, out = spirv.jit(window_sums), np.arange(100) ** 2, np.zeros(110, np.int64)
    kernel[7, 16](a, before, after, out)
    windows = [a[i - before : i + after] for i in range(110)]
    expected = [
        w.sum() + a[i : i + after].sum() * max(len(w) - 1, 0) for i, w in enumerate(windows)
    ]
    assert out.tolist() == expected


def test_only_a_cpu_gets_a_second_copy_of_a_loop(hold_to):
    def window_maximum(a, out):
        i, j = spirv.grid(2)
        for row in a[i : i + 3, j : j + 2]:
            for value in row:
                out[i, j] = max(out[i, j], value)

    a = np.random.default_rng(0).integers(1, 1000, (16, 12))
    expected = [[a[i : i + 3, j : j + 2].max() for j in range(12)] for i in range(16)]
    for is_gpu, copies in ((False, 2), (True, 1)):
        hold_to(is_gpu=is_gpu)
        kernel, out = spirv.jit(window_maximum), np.zeros_like(a)
        kernel[(4, 3), (4, 4)](a, out)
        assert out.tolist() == expected
        assert llvm_of(kernel).count("  store ") == copies


def test_only_a_short_kernel_of_vectors_on_a_cpu_gets_a_hint(hold_to):
    def double(a, out):
        i, vectors = spirv.grid(1), a.view(spirv.float32x4)
        out.view(spirv.float32x4)[i] = vectors[i] + vectors[i]

    def double_scalars(a, out):
        for k in range(4):
            out[4 * spirv.grid(1) + k] = 2 * a[4 * spirv.grid(1) + k]

    a = np.arange(256, dtype=np.float32)
    for function, is_gpu in ((double, False), (double_scalars, False), (double, True)):
        hold_to(is_gpu=is_gpu)
        kernel, out = spirv.jit(function), np.zeros_like(a)
        kernel[2, 32](a, out)
        assert out.tolist() == (2 * a).tolist()
        assert ("vec_type_hint" in llvm_of(kernel)) == (function is double and not is_gpu)


@pytest.mark.parametrize("is_gpu", [False, True])
def test_only_a_plain_2d_kernel_on_a_cpu_is_marked_as_opencl_c(hold_to, is_gpu):
    def plain(out):
        out[spirv.grid(2)] = 1

    def atomic(out):
        spirv.atomic.add(out, spirv.grid(2), 1)

    def warp(out):
        out[spirv.grid(2)] = spirv.all_sync(0xFFFFFFFF, True)

    def rows(out):
        out[spirv.grid(1)] = 1

    hold_to(is_gpu=is_gpu)
    for function in (plain, atomic, warp, rows):
        kernel, out = spirv.jit(function), np.zeros((32, 4), np.int32)
        kernel[(1, 4), (32, 1)](out)
        assert (out == 1).all()
        assert ("opencl.ocl.version" in llvm_of(kernel)) == (function is plain and not is_gpu)


@pytest.mark.parametrize("threads", [1, 13, 1024])
@pytest.mark.parametrize("extra, lanes", [(None, 8), ("branch", None), ("warp", 32), ("gpu", None)])
def test_a_histogram_on_a_cpu_asks_for_eight_lanes(hold_to, threads, extra, lanes):
    branches, votes = extra == "branch", extra == "warp"

    @spirv.jit
    def histogram(data, counts):
        bins = spirv.shared.array(5, np.int32)
        if spirv.threadIdx.x == 0:
            bins[:] = 0
        spirv.syncthreads()
        for i in range(spirv.grid(1), data.size, spirv.gridsize(1)):
            if not branches or data[i] < 9:
                spirv.atomic.add(bins, data[i], 1)
        if votes:
            spirv.syncwarp()
        spirv.syncthreads()
        for k in range(spirv.threadIdx.x, 5, spirv.blockDim.x):
            spirv.atomic.add(counts, k, bins[k])

    hold_to(is_gpu=extra == "gpu")
    data, counts = np.random.default_rng(0).integers(0, 5, 5000), np.zeros(5, np.int32)
    histogram[3, min(threads, spirv.get_current_device().MAX_THREADS_PER_BLOCK)](data, counts)
    assert counts.tolist() == np.bincount(data).tolist()
    sizes = re.findall(r"!{i32 (\d+)}", llvm_of(histogram))
    assert sizes == ([str(lanes)] if lanes else [])
