"""Interruptions, a dead compile worker, and exits in the midst of work."""

import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

from numba_spirv import spirv
from numba_spirv.backend import emit


def adder(step):
    @spirv.jit
    def add(values):
        values[spirv.grid(1)] += step

    return add


def test_a_killed_worker_is_replaced():
    values = np.zeros(2, np.int64)
    adder(1)[1, 2](values)
    worker = emit.warm_up().process
    os.killpg(worker.pid, signal.SIGKILL)
    worker.wait()
    adder(10)[1, 2](values)
    assert values.tolist() == [11, 11]


def run_and_list_survivors(tmp_path, source, status):
    """Runs a script. Returns it, once ended, and the processes that have its environment."""
    script = tmp_path / "script.py"
    script.write_text(textwrap.dedent(source))
    environment = os.environ | {"STARTED_BY": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, script], env=environment, capture_output=True, text=True, timeout=200
    )
    assert done.returncode == status, done.stdout + done.stderr
    survivors = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            if f"STARTED_BY={tmp_path}\0".encode() in path.read_bytes():
                survivors.append(path.parent.name)
        except OSError:
            continue
    return done, survivors


def test_ctrl_c_at_any_moment_of_a_compile(tmp_path):
    source = """
        import signal
        import numpy as np
        from numba_spirv import spirv

        def make(n):
            @spirv.jit
            def kernel(a):
                tile = spirv.shared.array(8, np.int64)
                i = spirv.grid(1)
                tile[i] = n * i
                spirv.syncthreads()
                a[i] = tile[7 - i]

            return kernel

        a, interruptions = spirv.device_array(8, np.int64), 0
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
        # The first compile imports MLIR and fills Numba's registries.
        for n in (1, 2):
            kernel, delay = make(n), 0.005
            while True:
                try:
                    signal.setitimer(signal.ITIMER_REAL, delay := delay * 1.3)
                    kernel[1, 8](a)
                    signal.setitimer(signal.ITIMER_REAL, 0)
                    break
                except KeyboardInterrupt:
                    interruptions += 1
            assert a.copy_to_host().tolist() == [n * (7 - i) for i in range(8)]
        assert interruptions > 2
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        while True:
            make(3)[1, 8](a)
        """
    done, survivors = run_and_list_survivors(tmp_path, source, -signal.SIGINT)
    assert (done.stderr.splitlines()[-1], survivors) == ("KeyboardInterrupt", [])


def test_exit_with_work_in_flight(tmp_path):
    source = """
        import sys
        import numpy as np
        from numba_spirv import spirv

        @spirv.jit
        def count(total):
            for _ in range(3_000_000):
                spirv.atomic.add(total, 0, 1)
            print(total[0])

        for stream in (0, spirv.stream(), spirv.stream()):
            count[1, 1, stream](spirv.to_device(np.zeros(1, np.int64), stream))
        sys.exit(5)
        """
    done, survivors = run_and_list_survivors(tmp_path, source, 5)
    assert (done.stdout, done.stderr, survivors) == ("3000000\n" * 3, "", [])
