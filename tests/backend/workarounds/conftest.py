"""Runs kernels as portable binaries, with a workaround and without it."""

import dpctl
import numpy as np
import portable
import pytest

from numba_spirv import spirv

#: The release of intel-opencl-rt 2026.2 in which the faults were seen, with AVX2.
FAULTY_CPU_DRIVER = "2026.22.11.0.18_160000.xmain-hotfix"


@pytest.fixture(autouse=True)
def generic_target(monkeypatch):
    monkeypatch.delenv("NUMBA_SPIRV_TARGET", raising=False)


@pytest.fixture(autouse=True)
def meet_the_vectorizer(switch_off):
    """As kernels with warp operations do, for which the workarounds are."""
    switch_off("decline-vectorizer")


@pytest.fixture(scope="session")
def cpu():
    # This also tells the OpenCL loader where the CPU's driver is.
    spirv.get_current_device()
    return dpctl.SyclDevice("opencl:cpu")


@pytest.fixture
def run_portable(cpu):
    """Returns what a kernel makes of its last argument. The arguments stay as they are."""
    return lambda *arguments, **options: portable.launch(*portable.prepare(*arguments, **options))


@pytest.fixture(params=["launched", "portable"])
def run_each_way(request, run_portable):
    """As `run_portable`, and then through our own launcher, which must be right as well."""

    def launch(function, *arguments, threads, block, **options):
        copies = [x.copy() if isinstance(x, np.ndarray) else x for x in arguments]
        spirv.jit(function, **options)[threads // block, block](*copies)
        return copies[-1]

    return launch if request.param == "launched" else run_portable


@pytest.fixture
def run_on_faulty_driver(cpu, monkeypatch):
    """As `run_portable`, in another process. It returns None if the driver ends that."""
    if cpu.driver_version != FAULTY_CPU_DRIVER:
        pytest.skip(f"the fault was seen in driver {FAULTY_CPU_DRIVER}, not {cpu.driver_version}")
    # The vectoriser's choices depend on the instruction set.
    monkeypatch.setenv("CL_CONFIG_CPU_TARGET_ARCH", "core-avx2")
    return lambda *given, **options: portable.launch_apart(*portable.prepare(*given, **options))
