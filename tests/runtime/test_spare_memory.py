"""Dropped device memory serves the next array of its size."""

import re
from pathlib import Path

import numpy as np
import pytest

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


@pytest.mark.skipif(not Path("/sys/kernel/mm/transparent_hugepage").exists(), reason="needs THP")
def test_large_arrays_on_the_cpu_device_ask_for_huge_pages():
    if not spirv.get_current_device().target.is_host:
        pytest.skip("a GPU's driver maps its own memory")
    array = spirv.device_array(2**27, np.uint8)
    middle = array.device_ctypes_pointer.value + 2**26
    mappings = re.findall(
        r"^(\w+)-(\w+) .*?^VmFlags:(.*?)$", Path("/proc/self/smaps").read_text(), re.M | re.S
    )
    (flags,) = (flags for low, high, flags in mappings if int(low, 16) <= middle < int(high, 16))
    assert "hg" in flags.split()
