"""An index that a loop keeps or replaces, in Intel's GPU compiler."""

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


def status_of_build(folder):
    binary, _ = spirv.compile_spirv(smallest, "void(float32[::1], float32[::1])", "xe-hpc")
    (folder / "k.spv").write_bytes(binary)
    command = "ocloc compile -spirv_input -file k.spv -device pvc"
    return subprocess.run(command.split(), cwd=folder, capture_output=True).returncode


def test_a_negative_offset_keeps_its_value(hold_to):
    hold_to("xe-hpc")
    a, out = np.float32([3, 1, 4, -1, 5]), np.zeros(1, np.float32)
    spirv.jit(smallest)[1, 1](a[::-1], out)
    assert out[0] == a.min()


@needs_ocloc
def test_the_kernel_builds(tmp_path):
    assert status_of_build(tmp_path) == 0


@needs_ocloc
def test_the_fault(switch_off, tmp_path):
    query = ["ocloc", "query", "OCL_DRIVER_VERSION"]
    version = subprocess.run(query, cwd=tmp_path, capture_output=True, text=True).stdout
    version = version or (tmp_path / "OCL_DRIVER_VERSION").read_text()
    if FAULTY_DRIVER not in version:
        pytest.skip(f"the fault was seen in driver {FAULTY_DRIVER}, not {version}")
    switch_off("hide-index-cycles")
    assert status_of_build(tmp_path) == -signal.SIGSEGV
