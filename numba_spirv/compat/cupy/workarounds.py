"""Two faults of dpnp 0.20 that CuPy programs meet."""

from __future__ import annotations

import threading
from typing import Any

import dpnp
import numpy as np

#: Held round each call of dpnp. Two threads in it can deadlock, as Dask's do: one holds the GIL and
#: wants a lock of C++ or SYCL, and the other holds that lock and waits for the GIL.
one_at_a_time = threading.RLock()

_HIGH_BIT = 2**63


def castable(values: Any, dtype: Any) -> Any:
    """`values` in a form that dpnp converts to `dtype` correctly.

    It takes floats to an unsigned type through the signed one, so 200.0 becomes the uint8 127.
    """
    is_array = isinstance(values, dpnp.ndarray | np.ndarray)
    if not is_array or values.dtype.kind not in "fc" or np.dtype(dtype).kind != "u":
        return values
    if isinstance(values, np.ndarray):
        return values.astype(dtype)
    values = values.real
    if np.dtype(dtype).itemsize < 8 or values.itemsize < 4:
        return values.astype(np.int64)
    is_high = values >= float(_HIGH_BIT)
    low = dpnp.where(is_high, values - float(_HIGH_BIT), values).astype(np.uint64)
    return dpnp.where(is_high, low | _HIGH_BIT, low)
