"""What only Intel's GPU driver shows, and the faults that the test driver injects."""

import ctypes
import dataclasses
import gc
import math
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import pytest
from gpu.gpu_checks import PRODUCTS
from level_zero.stand_in import PRODUCT, STACK, driver, needs_stand_in

from numba_spirv import spirv
from numba_spirv.runtime.driver import level_zero, sycl
from numba_spirv.runtime.driver.sycl import Marker
from numba_spirv.targets import TARGETS

pytestmark = needs_stand_in


def run_python(tmp_path, source):
    script = tmp_path / "script.py"
    script.write_text(textwrap.dedent(source))
    paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    environment = os.environ | {"PYTHONPATH": paths}
    done = subprocess.run(
        [sys.executable, script], env=environment, capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_named_target_is_what_the_driver_reports():
    device, named = spirv.get_current_device(), TARGETS[PRODUCTS[PRODUCT]]
    reported = device.target
    assert (device.backend, device.KERNEL_EXEC_TIMEOUT) == ("level_zero", 1)
    # Above 4 GiB, the limit depends on how much memory is fitted.
    assert min(reported.max_allocation, 2**32) == min(named.max_allocation, 2**32)
    # The driver emulates the atomics that the hardware lacks.
    assert reported.float_atomics >= named.float_atomics
    if PRODUCT == "arl-h":
        named = dataclasses.replace(named, matrix_sub_group_size=8)
    others = ("name", "ocloc_device", "max_allocation", "float_atomics")
    assert reported == dataclasses.replace(named, **{x: getattr(reported, x) for x in others})


@pytest.mark.parametrize("fastmath", [False, True])
def test_division_is_correctly_rounded_unless_fastmath_is_set(fastmath):
    @spirv.jit(fastmath=fastmath)
    def weeks(days):
        days[0] = math.ceil(days[0] / np.float32(7))

    weeks[1, 1](np.array([21], np.float32))
    options = driver().latest_build_options().split()
    assert (b"-ze-fp32-correctly-rounded-divide-sqrt" in options) != fastmath


def test_a_tuple_is_stored_to_rows():
    @spirv.jit
    def store(a):
        a[3] = (9, 8, 7, 6)

    a = np.zeros((7, 3, 4), np.int32)
    expected = a.copy()
    store[1, 1](a)
    store.py_func(expected)
    assert (a == expected).all()


def with_local_array(size):
    @spirv.jit
    def shuffle(a):
        scratch = spirv.local.array(size, np.int32)
        for i in range(a[1]):
            scratch[i] = a[i]
        a[0] = scratch[a[2]]

    return shuffle


def test_a_build_makes_one_kernel():
    gc.collect()
    before = driver().count_kernels()
    kernel = with_local_array(1024)
    kernel[1, 1](np.array([1, 2, 1]))
    assert driver().count_kernels() == before + 1


@pytest.mark.skipif((STACK, PRODUCT) != ("current", "dg2"), reason="seen only there")
def test_a_build_that_fails_for_its_local_arrays_says_so():
    with pytest.raises(spirv.CudaAPIError, match="local arrays take 262144 bytes"):
        with_local_array(65536)[1, 1](np.array([1, 2, 1]))


def recorded():
    event = spirv.event()
    event.record()
    event.synchronize()
    return event


def test_elapsed_time_across_a_wrap_of_the_clock():
    if spirv.get_current_device().facts.clock_period is None:
        pytest.skip("this product's clock has 64 bits")
    recorded()
    # The query's first form rounds a tick to nanoseconds, which must not change the clock's rate.
    native = ctypes.c_void_p(sycl.native(spirv.get_current_device().sycl_device))
    assert level_zero.loader().zeDeviceGetProperties(native, (ctypes.c_uint32 * 128)(3)) == 0
    driver().wrap_clock_in(300)
    began = time.monotonic()
    start = recorded()
    start.elapsed_time(start)
    time.sleep(0.4)
    end = recorded()
    assert 399 < start.elapsed_time(end) < (time.monotonic() - began) * 1001
    assert end.elapsed_time(start) == -start.elapsed_time(end)


def test_a_clock_that_cannot_be_read_raises():
    start, end = recorded(), recorded()
    driver().fail_timestamps(True)
    try:
        with pytest.raises(spirv.CudaAPIError, match="time of an event"):
            start.elapsed_time(end)
    finally:
        driver().fail_timestamps(False)


def test_every_wait_raises_after_a_reset(tmp_path):
    source = """
        import os
        import numpy as np
        from stand_in import driver
        from numba_spirv import spirv

        @spirv.jit
        def fill(a):
            a[0] = 1

        stream, event, array = spirv.stream(), spirv.event(), spirv.device_array(1, np.int32)
        fill[1, 1, stream](array)
        driver().lose_device()
        fill[1, 1, stream](array)
        event.record(stream)
        stream.add_callback(lambda stream, status, argument: print(status))
        stream.queue.callback.join()
        for wait in (
            event.synchronize,
            stream.synchronize,
            spirv.synchronize,
            array.copy_to_host,
            lambda: event.elapsed_time(event),
            lambda: fill[1, 1](np.zeros(1, np.int32)),
        ):
            try:
                wait()
            except spirv.CudaAPIError as error:
                print("watchdog" in str(error), flush=True)
        # The wait at exit would raise too, and set the status.
        os._exit(0)
        """
    assert run_python(tmp_path, source).split() == ["719"] + ["True"] * 6


def test_a_status_that_lags_behind_its_wait_is_no_lost_device(monkeypatch):
    answers, is_complete = iter([False] * 3), Marker.is_complete
    monkeypatch.setattr(Marker, "is_complete", lambda x: next(answers, True) and is_complete(x))
    array = spirv.to_device(np.arange(3), stream := spirv.stream())
    stream.queue.mark().wait()
    assert next(answers, None) is None and array.copy_to_host().tolist() == [0, 1, 2]
