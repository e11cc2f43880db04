"""CuPy's functions that dpnp lacks or takes other arguments for."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

import dpnp
import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from numba_spirv.compat.cupy.arrays import adapt, ndarray, wrap
from numba_spirv.compat.cupy.workarounds import castable


def asnumpy(
    a: Any, stream: Any = None, order: Any = "C", out: Any = None, *, blocking: bool = True
) -> np.ndarray:
    """A NumPy array with the values of any array."""
    if isinstance(a := wrap(a), ndarray):
        return a.get(order=order, out=out)
    if out is None:
        return np.asarray(a, order=order)
    out[...] = a
    return out


def get_array_module(*args: Any) -> Any:
    """`cupy` if any argument is its array, else `numpy`."""
    return sys.modules["cupy"] if any(isinstance(arg, dpnp.ndarray) for arg in args) else np


def linspace(
    start: Any, stop: Any, num: int = 50, *, sycl_queue: Any = None, **options: Any
) -> Any:
    """dpnp's has no default for `num`."""
    dtype = np.dtype(options.get("dtype"))
    if dtype.kind == "u" and not options.get("retstep"):
        values = dpnp.linspace(start, stop, num, sycl_queue=sycl_queue, **options | {"dtype": None})
        return castable(values, dtype).astype(dtype)
    return dpnp.linspace(start, stop, num, sycl_queue=sycl_queue, **options)


def arange(
    start: Any, stop: Any = None, step: Any = 1, dtype: Any = None, *, sycl_queue: Any = None
) -> Any:
    """dpnp's takes no 0-D arrays, which is what CuPy's reductions give."""
    start, stop, step = (
        x.item() if isinstance(x, dpnp.ndarray) else x for x in (start, stop, step)
    )
    return dpnp.arange(start, stop, step, dtype=dtype, sycl_queue=sycl_queue)


def interp(x: Any, *args: Any, **options: Any) -> Any:
    """dpnp's takes only a 1-D `x`."""
    return dpnp.interp(x.ravel(), *args, **options).reshape(x.shape)


def quantile(
    a: Any, q: Any, axis: Any = None, *, method: str = "linear", keepdims: bool = False
) -> Any:
    """Quantiles along some axes or of all elements, by a sort on the device."""
    fractions = np.asarray(dpnp.asnumpy(q) if isinstance(q, dpnp.ndarray) else q, float)
    if method != "linear":
        raise NotImplementedError(f"only method='linear' is here: use NumPy's for {method!r}")
    if not ((fractions >= 0) & (fractions <= 1)).all():
        raise ValueError("quantiles must be in the range [0, 1], and percentiles in [0, 100]")
    if not a.size:
        raise ValueError("an empty array has no quantiles")
    axes = normalize_axis_tuple(range(a.ndim) if axis is None else axis, a.ndim)
    moved = dpnp.moveaxis(a, axes, tuple(range(len(axes))))
    ordered = dpnp.sort(moved.reshape(-1, *moved.shape[len(axes) :]), axis=0)
    # dpnp's default float is float32 where the device has no float64.
    ordered = ordered if a.dtype.kind == "f" else ordered * 1.0
    places = fractions.ravel() * (len(ordered) - 1)
    on_device = functools.partial(dpnp.asarray, sycl_queue=a.sycl_queue)
    low, high = (ordered[on_device(pick(places).astype(int))] for pick in (np.floor, np.ceil))
    weights = on_device(places % 1).reshape(-1, *[1] * (ordered.ndim - 1))
    # NaN sorts last.
    result = dpnp.where(dpnp.isnan(ordered[-1]), ordered[-1], low + (high - low) * weights)
    shape = (
        np.broadcast_to(0, a.shape).sum(axis, keepdims=True).shape if keepdims else low.shape[1:]
    )
    return result.reshape(fractions.shape + shape)


def percentile(a: Any, q: Any, axis: Any = None, **options: Any) -> Any:
    """`quantile`, in hundredths."""
    return quantile(
        a, q / 100 if isinstance(q, dpnp.ndarray) else np.divide(q, 100), axis, **options
    )


def with_dtype(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """A random distribution of dpnp's with CuPy's last parameter, `dtype`."""
    parameters = inspect.signature(function).parameters
    sample = adapt(function, "cupy.random", name)
    if "size" not in parameters and name not in ("rand", "randn"):
        return sample
    position = list(parameters).index("size") + 1 if "size" in parameters else sys.maxsize

    def draw(*args: Any, dtype: Any = None, **options: Any) -> Any:
        if len(args) > position:
            args, (dtype,) = args[:position], args[position:]
        if name == "randint":
            # dpnp draws only 32-bit integers, and refuses bounds that they cannot hold.
            dtype, options["dtype"] = dtype or int, np.int32
        values = sample(*args, **options)
        return values if dtype is None else _narrowed(values, np.dtype(dtype), name)

    draw.__module__, draw.__name__, draw.__qualname__ = "cupy.random", name, name
    return draw


def _narrowed(values: Any, dtype: np.dtype, name: str) -> Any:
    narrow = values.astype(dtype, copy=False)
    if name in ("rand", "random", "random_sample", "ranf", "sample"):
        # Rounding must not reach 1.
        return narrow.clip(None, np.nextafter(dtype.type(1), dtype.type(0)))
    return narrow


def on_host(assertion: Callable[..., None]) -> Callable[..., None]:
    """One of `numpy.testing`'s assertions, for arrays of either kind."""

    @functools.wraps(assertion)
    def check(actual: Any, desired: Any, *args: Any, **options: Any) -> None:
        assertion(asnumpy(actual), asnumpy(desired), *args, **options)

    return check
