"""Kernels and device arrays on a local Dask cluster."""

import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "dask_cluster.py"

DEVICE_ARRAYS = """
import numba_spirv
import numpy as np
from dask.distributed import Client, LocalCluster

def doubled(array):
    from numba import cuda

    @cuda.jit
    def kernel(a):
        a[cuda.grid(1)] *= 2

    kernel[1, array.size](array)
    return array

if __name__ == "__main__":
    numba_spirv.install()
    # Dask loads this once it has met any of Numba's objects.
    import distributed.protocol.numba
    from numba import cuda

    cluster = LocalCluster(
        n_workers=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:
        result = client.submit(doubled, client.scatter(cuda.to_device(np.arange(4)))).result()
    print(type(result).__name__, result.copy_to_host())
"""


def output_of(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=280)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def test_example():
    output = output_of("-m", "numba_spirv", "run", EXAMPLE, "--size", "200")
    assert "8 strips from 2 workers" in output
    # The true area is 1.507, and 100 steps leave a little more.
    assert "area of the set: 1.5" in output


def test_device_arrays_travel_to_workers_and_back(tmp_path):
    (tmp_path / "script.py").write_text(DEVICE_ARRAYS)
    assert output_of(tmp_path / "script.py") == "DeviceNDArray [0 2 4 6]\n"
