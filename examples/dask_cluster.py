"""Draw the Mandelbrot set in strips on a local Dask cluster, with a program for numba.cuda.

    python -m numba_spirv run examples/dask_cluster.py

Nothing here names numba-spirv. `run` redirects numba.cuda in this process and in the workers that
it starts, and the kernel travels to them by pickle. For a cluster on several machines, start each
worker with `python -m numba_spirv run -m dask worker ADDRESS`.
"""

import argparse

import numpy as np
from dask.distributed import Client, LocalCluster
from numba import cuda

STEPS = 100
TILE = 16


@cuda.jit(device=True)
def escape_time(cx, cy):
    x = y = 0.0
    for step in range(STEPS):
        if x * x + y * y > 4:
            return step
        x, y = x * x - y * y + cx, 2 * x * y + cy
    return STEPS


@cuda.jit
def mandelbrot(xs, ys, counts):
    column, row = cuda.grid(2)
    if row < ys.size and column < xs.size:
        counts[row, column] = escape_time(xs[column], ys[row])


def draw_strip(xs, ys):
    """Runs on a worker."""
    counts = cuda.device_array((ys.size, xs.size), np.int32)
    blocks = -(-xs.size // TILE), -(-ys.size // TILE)
    mandelbrot[blocks, (TILE, TILE)](xs, ys, counts)
    return counts.copy_to_host()


def draw_with_numpy(xs, ys):
    c = xs + 1j * ys[:, None]
    z, counts = np.zeros_like(c), np.zeros(c.shape, np.int32)
    inside = np.ones(c.shape, bool)
    for _ in range(STEPS):
        inside &= abs(z) <= 2
        counts += inside
        z[inside] = z[inside] ** 2 + c[inside]
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--size", type=int, default=1024, help="pixels on each side")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()

    xs, ys = np.linspace(-2, 0.6, options.size), np.linspace(-1.3, 1.3, options.size)
    strips = np.array_split(ys, min(options.size, 4 * options.workers))
    cluster = LocalCluster(
        n_workers=options.workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # With no dashboard, the scheduler still serves its status. Any free port will do.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:
        counts = np.vstack(client.gather([client.submit(draw_strip, xs, y) for y in strips]))

    # Rounding can change the count of a point on the very edge of the set.
    agreement = np.mean(counts == draw_with_numpy(xs, ys))
    print(f"{len(strips)} strips from {options.workers} workers")
    print(f"area of the set: {np.mean(counts == STEPS) * 2.6**2:.2f}")
    print(f"pixels that agree with NumPy: {agreement:.1%}")
    if agreement < 0.99:
        raise SystemExit("the kernel and NumPy disagree")


if __name__ == "__main__":
    main()
