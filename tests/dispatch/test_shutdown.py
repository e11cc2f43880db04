"""The process ends cleanly whatever its threads are compiling."""

import subprocess
import sys

# The daemon thread lingers in a callback from MLIR, which Python cannot unwind.
PROGRAM = """
import threading, time
from mlir import ir
from numba.extending import overload
from numba_spirv import spirv

inside = threading.Event()

def linger(op):
    inside.set()
    for _ in range(100):
        time.sleep(0.01)
    print("compiled", flush=True)
    return ir.WalkResult.INTERRUPT

def slow():
    pass

@overload(slow, target="cuda")
def _slow():
    ir.Module.create(ir.Location.unknown()).operation.walk(linger)
    return lambda: None

threading.Thread(target=spirv.compile_spirv, args=[lambda: slow(), "void()"], daemon=True).start()
inside.wait()
"""


def test_exit_waits_for_the_compilation_under_way():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, timeout=100)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"compiled\n", b"")
