"""An index or an array that a loop keeps or replaces, in Intel's GPU compiler."""

import shutil
import signal
import subprocess

import numpy as np
import pytest

from numba_spirv import spirv

FAULTY_DRIVER = "22.43.24595"
needs_ocloc = pytest.mark.skipif(not shutil.which("ocloc"), reason="needs ocloc")


def smallest(a, out):
    best = 0
    for i in range(a.size):
        if a[i] < a[best]:
            best = i
    out[0] = a[best]


def swapped(a, out):
    old, new = spirv.local.array(64, np.float32), spirv.local.array(64, np.float32)
    for i in range(64):
        old[i] = new[i] = a[i]
    if a.size % 2:
        old, new = new, old
    for i in range(a.size):
        new[i] = old[0] + old[1]
        new[0] = 1
        old, new = new, old
    out[0] = old[a.size - 1]


def status_of_build(kernel, folder):
    binary, _ = spirv.compile_spirv(kernel, "void(float32[::1], float32[::1])", "xe-hpc")
    (folder / "k.spv").write_bytes(binary)
    command = "ocloc compile -spirv_input -file k.spv -device pvc"
    return subprocess.run(command.split(), cwd=folder, capture_output=True).returncode


def test_a_negative_offset_keeps_its_value(hold_to):
    hold_to("xe-hpc")
    a, out = np.float32([3, 1, 4, -1, 5]), np.zeros(1, np.float32)
    spirv.jit(smallest)[1, 1](a[::-1], out)
    assert out[0] == a.min()


def test_swapped_arrays_keep_their_elements(hold_to):
    hold_to("xe-hpc")

    @spirv.jit
    def running_sums(a, b, turns):
        t = spirv.threadIdx.x
        for _ in range(turns):
            b[t] = a[t] + a[t - 1] if t else a[t]
            spirv.syncthreads()
            a, b = b, a

    a, b = np.arange(64), np.zeros(64, np.int64)
    running_sums[1, 64](a, b, 3)
    assert (b == np.convolve(np.arange(64), [1, 3, 3, 1])[:64]).all()


@needs_ocloc
@pytest.mark.parametrize("kernel", [smallest, swapped])
def test_the_kernel_builds(kernel, tmp_path):
    assert status_of_build(kernel, tmp_path) == 0


@needs_ocloc
@pytest.mark.parametrize("kernel", [smallest, swapped])
def test_the_fault(kernel, switch_off, tmp_path):
    query = ["ocloc", "query", "OCL_DRIVER_VERSION"]
    version = subprocess.run(query, cwd=tmp_path, capture_output=True, text=True).stdout
    version = version or (tmp_path / "OCL_DRIVER_VERSION").read_text()
    if FAULTY_DRIVER not in version:
        pytest.skip(f"the fault was seen in driver {FAULTY_DRIVER}, not {version}")
    switch_off("hide-address-cycles")
    assert status_of_build(kernel, tmp_path) == -signal.SIGSEGV
