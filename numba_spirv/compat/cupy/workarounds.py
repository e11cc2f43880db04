"""Where dpnp 0.20 hangs, or silently gives another answer than CuPy and NumPy."""

from __future__ import annotations

from types import EllipsisType
from typing import Any

import dpnp
import numpy as np

UPLOADS = ("array", "asanyarray", "asarray", "ascontiguousarray", "asfortranarray")
#: The positions of the values that a function converts, and of the dtype or array that gets them.
_CONVERSIONS = {
    **dict.fromkeys((*UPLOADS, "astype", "require"), (0, 1)),
    **dict.fromkeys(("place", "put", "put_along_axis", "putmask"), (2, 0)),
    **dict.fromkeys(("copyto", "fill"), (1, 0)),
    "full": (1, 2),
}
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


def mend_arguments(name: str, given: list[Any], options: dict[str, Any]) -> None:
    """Convert the values for dpnp's function of this name, where it would do so wrongly."""

    def dtype_at(position: int) -> Any:
        value = given[position] if position < len(given) else options.get("dtype")
        return value.dtype if isinstance(value, dpnp.ndarray) else value

    if name in ("mean", "nanmean") and given and (dtype := dtype_at(2)) is not None:
        # dpnp sums in the array's own type, and converts only the result.
        if isinstance(given[0], dpnp.ndarray) and np.dtype(dtype).kind in "fc":
            given[0] = given[0].astype(np.promote_types(given[0].dtype, dtype), copy=False)
    elif name in _CONVERSIONS:
        source, target = _CONVERSIONS[name]
        # `copyto` refuses floats for integers unless it is told otherwise.
        refuses = name == "copyto" and "unsafe" not in (options.get("casting"), *given[2:3])
        if source < len(given) and not refuses:
            given[source] = castable(given[source], dtype_at(target))


def with_index_arrays_first(array: Any, key: tuple[Any, ...]) -> tuple[Any, tuple[Any, ...]]:
    """A view and a key with the same meaning, in which no slice stands between advanced indices.

    NumPy puts their axes first then. dpnp refuses `a[i, :, j]`, and transposes `a[0, :, j]`.
    """
    places = [i for i, x in enumerate(key) if not isinstance(x, slice | EllipsisType | None)]
    has_array = any(isinstance(x, dpnp.ndarray) for x in key)
    if not has_array or places[-1] - places[0] < len(places):
        return array, key
    widths = [x.ndim if getattr(x, "dtype", None) == np.bool_ else type(x) is not bool for x in key]
    named = sum(width for x, width in zip(key, widths) if x is not None and x is not ...)
    basic: list[Any] = []
    axes: list[int] = []
    for place, (item, width) in enumerate(zip(key, widths)):
        if place in places:
            axes += range(len(basic), len(basic) + width)
            basic += [slice(None)] * width
        else:
            basic += [slice(None)] * (array.ndim - named) if item is ... else [item]
    view = dpnp.moveaxis(array[tuple(basic)], axes, list(range(len(axes))))
    return view, tuple(key[place] for place in places)
