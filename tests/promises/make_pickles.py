"""Writes the pickles that every later release must load. Run it in a checkout of a release:

    python - /path/to/pickles/RELEASE < /path/to/make_pickles.py

Functions are pickled as bytecode, which only one version of Python loads, so the name of that
file carries the version. Read from standard input, this script leaves no path in that bytecode.
"""

import importlib
import io
import os
import pickle
import pickletools
import sys
from pathlib import Path

import ml_dtypes
import numba
import numpy as np
from numba import cloudpickle, types
from numba_spirv.cuda.cudadrv import devicearray, driver

import numba_spirv
from numba_spirv import cuda
from numba_spirv.cuda import libdevice, random

RECORD = np.dtype([("count", np.int32), ("mass", np.float64)], align=True)


def submodules(module, seen):
    """numba.cuda and all its modules, under the paths by which a user reaches them."""
    for name in dir(module):
        try:
            submodule = importlib.import_module(f"{seen}.{name}")
        except ImportError:
            continue
        yield f"{seen}.{name}", submodule
        if type(submodule) is not type(sys):
            yield from submodules(submodule, f"{seen}.{name}")


def public_objects():
    """Each public value that is pickled without bytecode, by its module's path and its name."""
    found, seen = {}, set()
    for path, module in [("numba_spirv.cuda", cuda), *submodules(cuda, "numba_spirv.cuda")]:
        if module in seen:
            continue
        seen.add(module)
        for name in getattr(module, "__all__", dir(module)):
            value = getattr(module, name)
            origin = value.__name__ if isinstance(value, type(sys)) else None
            origin = origin or getattr(value, "__module__", None) or ""
            imported = not hasattr(module, "__all__") and not origin.startswith(module.__name__)
            if origin.startswith("numba_spirv") and not name.startswith("_") and not imported:
                if b"CodeType" not in cloudpickle.dumps(value):
                    found[path, name] = value
    return found


def arrays():
    matrix = np.arange(12.0).reshape(3, 4)
    records = np.array([(1, 0.5), (2, 1.5)], RECORD)
    hosts = {
        "matrix": matrix,
        "fortran": matrix.T,
        "bfloat16": matrix.astype(ml_dtypes.bfloat16),
        "records": records,
        "record": records[1],
    }
    made = {name: (cuda.to_device(host), host) for name, host in hosts.items()}
    return made | {"strided": (cuda.to_device(matrix)[::2, 1::2], matrix[::2, 1::2])}


def functions():
    @cuda.jit(device=True)
    def twice(x):
        return 2 * x

    @numba.njit
    def plus_one(x):
        return x + 1

    @cuda.jit(fastmath=True)
    def odd(a):
        i = cuda.grid(1)
        if i < a.size:
            a[i] = plus_one(twice(a[i]))

    @cuda.jit
    def reverse(a):
        tile = cuda.shared.array(0, np.float64)
        tile[cuda.threadIdx.x] = a[cuda.threadIdx.x]
        cuda.syncthreads()
        a[cuda.threadIdx.x] = tile[a.size - 1 - cuda.threadIdx.x]

    pair, bfloat16 = cuda.float32x2, cuda.bfloat16

    @cuda.jit(types.float32(pair.vector), device=True)
    def total(v):
        return v.x + v.y

    @cuda.jit(types.void(bfloat16[::1], types.float32[::1]))
    def declared(a, out):
        out[0] = total(pair(a[0], bfloat16(0.5)))

    thread, shared, atomic, const = cuda.threadIdx, cuda.shared, cuda.atomic, cuda.const
    shuffle, popc, group, stubs = cuda.shfl_sync, cuda.popc, cuda.cg, cuda.types
    table = np.arange(32.0)

    @cuda.jit
    def names_globals(out):
        tile = shared.array(32, stubs.float64)
        tile[thread.x] = const.array_like(table)[thread.x]
        group.this_grid().sync()
        atomic.add(out, 0, libdevice.fabs(-tile[31 - thread.x]))
        atomic.add(out, 1, popc(shuffle(0xFFFFFFFF, thread.x, 7)))

    @cuda.jit
    def draw(states, out):
        out[0] = random.xoroshiro128p_uniform_float64(states, 0)

    normal = random.xoroshiro128p_normal_float32

    @cuda.jit
    def draw_normal(states, out):
        out[0] = normal(states, 0)

    def on_host(a):
        return devicearray.is_cuda_ndarray(a), driver.device_memory_size(a)

    def hypot(x, y):
        return (x * x + y * y) ** 0.5

    def row_sum(row, out):
        out[0] = row.sum()

    made = {
        "ufunc": cuda.vectorize(["f4(f4, f4)", "f8(f8, f8)"])(hypot),
        "gufunc": cuda.guvectorize(["void(f8[:], f8[:])"], "(n)->()")(row_sum),
        "reduction": cuda.reduce(lambda x, y: max(x, y)),
    }
    # What has run holds more state.
    odd[1, 1](np.ones(1))
    made["ufunc"](np.ones(2), np.ones(2))
    made["gufunc"](np.ones((2, 2)))
    made["reduction"](np.ones(2))
    kernels = [odd, declared, names_globals, draw, draw_normal, on_host]
    made |= {kernel.__name__: kernel for kernel in kernels}
    return made | {
        "configured": reverse[1, 8, 0, 64],
        "forall": odd.forall(5),
        "hinted": cuda.In(np.arange(3.0)),
    }


def captured():
    """A kernel and the array that it captures, which must load as one array."""
    counts = cuda.to_device(np.arange(4))

    @cuda.jit
    def count(step):
        counts[cuda.grid(1)] += step

    count[1, 4](10)
    return {"kernel": count, "array": counts}


def cupy_arrays():
    numba_spirv.install(cupy=True)
    import cupy

    matrix = np.arange(12, dtype=np.float32).reshape(3, 4)
    hosts = {"matrix": matrix, "fortran": matrix.T, "scalar": np.array(3), "mask": matrix > 4}
    return {name: (cupy.asarray(host), host) for name, host in hosts.items()}


def without_folders(data):
    """The pickle with only the last part of each absolute path, and so without its frames."""
    operations, result = list(pickletools.genops(data)), io.BytesIO()
    ends = [position for _, _, position in operations[1:]] + [len(data)]
    for (opcode, argument, start), end in zip(operations, ends):
        if isinstance(argument, str) and os.path.isabs(argument):
            name = os.path.basename(argument).encode()
            result.write(pickle.SHORT_BINUNICODE + bytes([len(name)]) + name)
        elif opcode.name != "FRAME":
            result.write(data[start:end])
    return result.getvalue()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    contents = {
        "names": public_objects(),
        "arrays": arrays(),
        f"functions.{sys.implementation.cache_tag}": functions(),
        f"captured.{sys.implementation.cache_tag}": captured(),
        "cupy": cupy_arrays(),
    }
    for name, value in contents.items():
        (folder / f"{name}.pickle").write_bytes(without_folders(cloudpickle.dumps(value)))
