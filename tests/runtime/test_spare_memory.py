"""Dropped device memory serves the next array of its size."""

import numpy as np

from numba_spirv import spirv
from numba_spirv.runtime import memory


def test_results_of_one_size_ask_the_driver_only_at_first(monkeypatch):
    allocator, sizes = spirv.current_context().allocator, []
    allocate = allocator._try_allocate
    monkeypatch.setattr(allocator, "_try_allocate", lambda *x: sizes.append(x[0]) or allocate(*x))
    for _ in range(10):
        spirv.device_array(100_003, np.uint8)
        spirv.synchronize()
    assert sizes == [100_003]


def test_only_so_many_blocks_are_kept():
    for extra in range(2 * memory._MAX_SPARE_BLOCKS):
        spirv.device_array(2**16 + extra, np.uint8)
        spirv.synchronize()
    assert len(spirv.current_context().allocator._spare) == memory._MAX_SPARE_BLOCKS
