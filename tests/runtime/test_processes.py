"""What takes a process of its own: importing, forking, exiting and the environment."""

import os
import subprocess
import sys
import textwrap

import pytest

from numba_spirv import spirv

NO_DEVICE = {"ONEAPI_DEVICE_SELECTOR": "!*:*"}


@pytest.fixture
def python(tmp_path):
    """Runs a script or a module, in an environment that names no OpenCL driver."""

    def run(source=None, arguments=(), status=0, **variables):
        if source is not None:
            arguments = [tmp_path / "script.py", *arguments]
            arguments[0].write_text(textwrap.dedent(source))
        environment = {k: v for k, v in os.environ.items() if k != "OCL_ICD_FILENAMES"} | variables
        command = [sys.executable, *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


def test_import_is_lazy_and_compiling_needs_no_device(python):
    python(
        """
        import sys
        from numba_spirv import spirv
        assert not {"dpctl", "mlir", "numba.cuda"} & set(sys.modules)
        assert not spirv.is_available()

        @spirv.jit("void(float32[:])")
        def kernel(a):
            a[0] = 1

        assert all(kernel.inspect_spirv().values())
        try:
            spirv.device_array(1)
        except spirv.CudaSupportError as error:
            assert "ONEAPI_DEVICE_SELECTOR" in str(error)
        else:
            sys.exit("no error")
        """,
        **NO_DEVICE,
    )


@pytest.mark.parametrize("modules", ["numba_spirv, dpnp", "dpnp, numba_spirv"])
def test_dpnp_sees_the_device(python, modules):
    pytest.importorskip("dpnp")
    python(f"import {modules}; dpnp.empty(3); assert numba_spirv.spirv.is_available()")


def test_fork_is_refused_only_once_dpctl_has_used_a_device(python):
    done = python(
        """
        import os
        import dpctl
        from numba_spirv import spirv

        for _ in range(2):
            if os.fork() == 0:
                print(spirv.is_available(), flush=True)
                os._exit(0)
            os.wait()
            dpctl.get_devices()
        """
    )
    assert done.stdout.split() == ["True", "False"]


def test_doctor(python):
    doctor = ["-m", "numba_spirv", "doctor"]
    assert "OK: a kernel ran" in python(arguments=doctor).stdout
    assert "matches none" in python(arguments=doctor, status=1, **NO_DEVICE).stdout


def test_named_target_limits_launches_and_warns_once(python):
    python(
        """
        import warnings
        import numpy as np
        from numba_spirv import spirv

        @spirv.jit
        def scale(a, n):
            a[0] = a[0] * 0.1 + n

        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            scale[1, 1](np.ones(1, np.float32), 1)
            scale[1, 1](np.ones(1, np.float32), -1)
        (warning,) = [w for w in caught if "float64" in str(w.message)]
        assert "a[0] * 0.1" in str(warning.message)
        scale[1, 1024](np.ones(1, np.float32), 1)
        """,
        NUMBA_SPIRV_TARGET="xe-lp",
    )


def test_spawn_works_and_fork_is_refused(python):
    done = python(
        """
        import multiprocessing, os, sys
        import numpy as np
        from numba_spirv import spirv

        def make(step):
            helper = spirv.jit(lambda x: x + step, device=True)

            @spirv.jit
            def kernel(a):
                a[0] = helper(a[0])

            return kernel

        @spirv.jit
        def spin(a):
            for _ in range(5_000_000):
                spirv.atomic.add(a, 0, 1)

        def use(kernel):
            a = np.ones(1, np.int64)
            kernel[1, 1](a)
            return a[0]

        if __name__ == "__main__":
            kernel, array = make(4), spirv.device_array(1, np.int64)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(use, (kernel,)), flush=True)
            kernel[1, 1](array)
            # Work in flight at the fork must not keep the child from exiting.
            spin[1, 1](array)
            if os.fork() == 0:
                for action in (lambda: kernel[1, 1](array), array.copy_to_host, spirv.synchronize):
                    try:
                        action()
                    except spirv.CudaDriverError as error:
                        print("spawn" in str(error))
                sys.exit(3)
            print(os.waitstatus_to_exitcode(os.wait()[1]))
        """
    )
    assert done.stdout.split() == ["5", "True", "True", "True", "3"]


def test_many_launches_stay_small_and_exit_delivers_prints(python):
    done = python(
        """
        import resource
        import numpy as np
        from numba_spirv import spirv

        @spirv.jit
        def count(total):
            total[0] += 1

        @spirv.jit
        def show(total):
            print(total[0])

        def peak_after(launches):
            for _ in range(launches):
                count[1, 1](total)
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

        total = spirv.to_device(np.zeros(1, np.int64))
        show[1, 1](total)
        before = peak_after(10_000)
        assert peak_after(300_000) - before < 8 * 1024
        show[1, 1](total)
        """
    )
    assert (done.stdout, done.stderr) == ("0\n310000\n", "")


def test_a_cache_hit_loads_no_compiler(python, tmp_path):
    script = """
        import math, sys
        import numba
        import numpy as np
        from numba.extending import overload_method
        from numba_spirv import spirv

        @numba.njit
        def root(x):
            return math.sqrt(x) if x in (4, 9) else np.float32(x)

        @overload_method(numba.types.Array, "first")
        def first(a):
            return lambda a: a[0] + STEP

        STEP = int(sys.argv[1])

        @spirv.jit(["void(float32[:], int32)", "void(float64[:], int64)"])
        def kernel(a, n):
            tile = spirv.shared.array(4, numba.float32)
            tile[spirv.threadIdx.x] = root(n)
            spirv.atomic.add(a, spirv.grid(1), tile[0] + a.first())

        a = np.ones(1, np.float32)
        kernel[1, 1](a, 9)
        typed = any(overload.source.nopython_signatures for overload in kernel.overloads.values())
        print(a[0], typed or bool({"mlir", "numba_spirv.backend.emit"} & set(sys.modules)))
        """
    settings = {"NUMBA_SPIRV_CACHE": "1", "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    outputs = [python(script, [step], **settings).stdout for step in "001"]
    assert outputs == ["5.0 True\n", "5.0 False\n", "6.0 True\n"]


@pytest.mark.parametrize("attempt", range(6))
def test_the_thread_that_waits_for_an_event_runs_no_later_kernel(python, attempt):
    """The CPU's driver lets it do so in about a third of new processes, at their first wait."""
    if not spirv.get_current_device().target.is_host:
        pytest.skip("only the CPU's driver puts a waiting thread to work")
    done = python(
        """
        import numpy as np
        from numba_spirv import spirv

        @spirv.jit
        def look_for(flag, tries):
            # A kernel that can raise is queued, however short it is.
            assert flag[1] == 0
            for _ in range(tries):
                if spirv.atomic.add(flag, 0, 0):
                    flag[1] = 1
                    break

        stream, flag = spirv.stream(), spirv.managed_array(2, np.int32)
        early, late, flag[:] = spirv.event(), spirv.event(), 0
        on_device = spirv.as_cuda_array(flag)
        look_for[1, 1, stream](spirv.to_device(np.int32([1, 0])), 10**9)
        early.record(stream)
        look_for[1, 1, stream](on_device, 10**9)
        late.record(stream)
        early.synchronize()
        flag[0] = 1
        late.synchronize()
        print(flag[1])
        """
    )
    assert done.stdout == "1\n"
