"""Selecting a back end, and a Level Zero loader that SYCL must not start."""

import os
import shutil
import subprocess
import sys

import pytest


def doctor(**variables):
    command = [sys.executable, "-m", "numba_spirv", "doctor"]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_opencl_can_be_selected():
    assert "(CPU, opencl)." in doctor(ONEAPI_DEVICE_SELECTOR="opencl:cpu")


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_an_old_level_zero_loader_is_not_started(tmp_path):
    loader = tmp_path / "libze_loader.so.1"
    crashes = ("zeInit", "zelLoaderGetVersions", "zelLoaderGetVersionsInternal")
    source = "".join(f"void {name}(void) {{ __builtin_trap(); }}\n" for name in crashes)
    command = ["cc", "-shared", f"-Wl,-soname,{loader.name}", "-o", loader, "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)
    assert "older than 1.18" in doctor(LD_PRELOAD=str(loader))
