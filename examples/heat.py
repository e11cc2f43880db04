"""Heat diffusion on a square plate, with tiles in shared memory. Saves a picture of the result."""

import argparse
import time

import numpy as np
from numba import float32

from numba_spirv import spirv

TILE = 16
RATE = np.float32(0.24)


@spirv.jit
def diffuse(old, new):
    """One explicit step. The plate's edge keeps its temperature."""
    tile = spirv.shared.array((TILE + 2, TILE + 2), float32)
    column, row = spirv.grid(2)
    x, y = spirv.threadIdx.x + 1, spirv.threadIdx.y + 1
    rows, columns = old.shape
    interior = 0 < row < rows - 1 and 0 < column < columns - 1

    if row < rows and column < columns:
        tile[y, x] = old[row, column]
    # The threads on the tile's border also fetch the cells just outside it.
    if interior:
        if y == 1:
            tile[0, x] = old[row - 1, column]
        if y == TILE:
            tile[y + 1, x] = old[row + 1, column]
        if x == 1:
            tile[y, 0] = old[row, column - 1]
        if x == TILE:
            tile[y, x + 1] = old[row, column + 1]
    spirv.syncthreads()

    if interior:
        around = tile[y - 1, x] + tile[y + 1, x] + tile[y, x - 1] + tile[y, x + 1]
        new[row, column] = tile[y, x] + RATE * (around - float32(4) * tile[y, x])


def starting_plate(size):
    """Hot rings that get thinner towards the edge, so that the outer ones blur first."""
    y, x = np.ogrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    return np.where(np.sin(160 * (x * x + y * y)) > 0, 100, 0).astype(np.float32)


def on_device(plate, steps):
    old, new = spirv.to_device(plate), spirv.to_device(plate)
    blocks = -(-len(plate) // TILE)
    for _ in range(steps):
        diffuse[(blocks, blocks), (TILE, TILE)](old, new)
        old, new = new, old
    return old.copy_to_host()


def with_numpy(plate, steps):
    plate = plate.copy()
    for _ in range(steps):
        around = plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]
        plate[1:-1, 1:-1] += RATE * (around - 4 * plate[1:-1, 1:-1])
    return plate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=2048)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--output", default="heat.png")
    options = parser.parse_args()

    plate = starting_plate(options.size)
    on_device(plate, 1)  # Compiles the kernel.
    results = []
    for name, run in ((spirv.get_current_device().describe(), on_device), ("NumPy", with_numpy)):
        start = time.perf_counter()
        results.append(run(plate, options.steps))
        print(f"{name}: {options.steps} steps in {time.perf_counter() - start:.2f} s")
    np.testing.assert_allclose(results[0], results[1], atol=1e-3)

    from matplotlib.image import imsave

    imsave(options.output, results[0], cmap="inferno", vmin=0, vmax=100)
    print(f"The results agree. Saved {options.output}")


if __name__ == "__main__":
    main()
