"""`cupy.ndarray`, and how a function of dpnp's is called with it.

dpnp only ever sees its own arrays. Each of ours is a second name for one of them.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import math
import re
import warnings
from collections.abc import Callable
from types import GenericAlias
from typing import Any, NoReturn

import dpnp
import numpy as np

from numba_spirv.compat.cupy.cuda import Device, arrays_alive, dpnp_queue, one_at_a_time
from numba_spirv.compat.cupy.workarounds import (
    UPLOADS,
    castable,
    mend_arguments,
    with_index_arrays_first,
)
from numba_spirv.errors import DemotionWarning
from numba_spirv.runtime.arrays import DeviceNDArray

#: CuPy's positional parameters after those that dpnp takes so, where dpnp's order differs.
_POSITIONAL = {
    "geomspace": ["endpoint", "dtype", "axis"],
    "linspace": ["endpoint", "retstep", "dtype", "axis"],
    "logspace": ["endpoint", "base", "dtype", "axis"],
    "put": ["mode"],
}
#: CuPy's keywords that dpnp spells otherwise.
_KEYWORDS = {"a_min": "min", "a_max": "max", "newshape": "shape", "tup": "arrays"}
#: In CuPy, these take a NumPy array as well.
_TAKE_HOST_ARRAYS = re.compile(r"allclose|array_equal|isclose|\w+_like")


class ndarray(dpnp.ndarray):
    """An array in device memory, with CuPy's interface."""

    __module__ = "cupy"
    __array_priority__ = 100
    __hash__ = None  # type: ignore[assignment]
    __class_getitem__: Any = classmethod(GenericAlias)
    _plain: Any

    def __init__(
        self,
        shape: Any,
        dtype: Any = None,
        memptr: Any = None,
        strides: Any = None,
        order: str = "C",
    ) -> None:
        if memptr is not None:
            raise NotImplementedError("cupy.ndarray takes no memptr here: use a view of an array")
        self._stand_for(
            dpnp.ndarray(shape, dtype, strides=strides, order=order, sycl_queue=dpnp_queue())
        )

    def _stand_for(self, plain: Any) -> None:
        self._plain, self._array_obj = plain, plain.get_array()
        arrays_alive[id(self)] = self

    @property
    def device(self) -> Device:
        return Device.of(self.sycl_device)

    @property
    def T(self) -> ndarray:
        """dpnp's is only for matrices."""
        return self.transpose()

    @property
    def flat(self) -> Any:
        return self._plain.flat

    def get(
        self, stream: Any = None, order: str = "C", out: Any = None, blocking: bool = True
    ) -> np.ndarray:
        """A copy on the host. It waits for all streams, and raises what a kernel raised."""
        self.device.synchronize()
        with one_at_a_time:
            host = self._plain.asnumpy()
        if out is None:
            return np.asarray(host, order="K" if order == "A" else order)  # type: ignore[call-overload]
        _require_match(self, out)
        out[...] = host
        return out

    def set(self, arr: np.ndarray, stream: Any = None) -> None:
        """Fill the array from a NumPy array of its shape and dtype."""
        _require_match(self, arr)
        self[...] = arr

    def __getitem__(self, key: Any) -> Any:
        with one_at_a_time:
            view, key = self._indexed(key)
            return wrap(view[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        with one_at_a_time:
            view, key = self._indexed(key)
            view[key] = castable(self._operand(value), self.dtype)

    def _indexed(self, key: Any) -> tuple[Any, Any]:
        """dpnp's array and index."""
        if isinstance(key, tuple):
            return with_index_arrays_first(self._plain, tuple(map(self._operand, key)))
        return self._plain, self._operand(key)

    def _operand(self, value: Any) -> Any:
        """CuPy's indexing takes lists and NumPy's arrays too."""
        value = unwrap(value)
        if isinstance(value, list | np.ndarray):
            # An empty list is an index of integers.
            dtype = np.intp if isinstance(value, list) and not value else None
            return dpnp.asarray(value, dtype=dtype, sycl_queue=self.sycl_queue)
        return value

    def __iter__(self) -> Any:
        return map(wrap, self._plain)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_host, (self.get(order="A"),)

    def __deepcopy__(self, memo: Any) -> ndarray:
        return self.copy(order="K")

    def __array__(self, dtype: Any = None, copy: Any = None) -> NoReturn:
        raise TypeError(
            "Implicit conversion to a NumPy array is not allowed: use .get() or cupy.asnumpy()"
        )

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        return importlib.import_module("cupy")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if not all(map(_is_known, inputs)):
            return NotImplemented
        if len(options.get("out", ())) == 1:
            (options["out"],) = options["out"]
        return getattr(_counterpart("cupy", ufunc.__name__), method)(*inputs, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if not all(issubclass(cls, ndarray | np.ndarray) for cls in types):
            return NotImplemented
        module = function.__module__.replace("numpy", "cupy", 1)
        return _counterpart(module, function.__name__)(*args, **options)


def _upload(host: Any) -> Any:
    with one_at_a_time:
        return dpnp.asarray(host, sycl_queue=dpnp_queue())


def _warn_if_narrowed(host: Any, array: Any) -> None:
    """Where the device has no float64, dpnp rounds such data without a word."""
    if isinstance(host, np.ndarray) and array.itemsize < host.itemsize:
        message = (
            f"this {host.dtype} array becomes {array.dtype}, since the device has no float64. "
            f"Pass dtype=cupy.{array.dtype} to accept that"
        )
        warnings.warn(DemotionWarning(message), stacklevel=3)


def _from_host(host: np.ndarray) -> ndarray:
    return wrap(_upload(host))


def _require_match(array: ndarray, host: Any) -> None:
    if not isinstance(host, np.ndarray) or host.dtype != array.dtype:
        raise TypeError(f"the host array must be a NumPy array of dtype {array.dtype}")
    if host.shape != array.shape:
        raise ValueError(f"the host array has shape {host.shape}, and not {array.shape}")


def _counterpart(module: str, name: str) -> Any:
    try:
        return getattr(importlib.import_module(module), name)
    except (AttributeError, ImportError):
        # NumPy's callers take a TypeError to mean that an array lacks a function.
        raise TypeError(f"dpnp has no {name}: apply NumPy's to cupy.asnumpy(array)") from None


def _is_known(value: Any) -> bool:
    """Whether an operand is for us to handle, and not for a library that holds our arrays."""
    known = dpnp.ndarray | DeviceNDArray | np.ndarray
    return isinstance(value, known) or not hasattr(value, "__array_ufunc__")


def wrap(value: Any) -> Any:
    """A result of dpnp's, with our arrays for its own."""
    if type(value) is dpnp.ndarray:
        array = ndarray.__new__(ndarray)
        array._stand_for(value)
        return array
    if type(value) is list:
        return list(map(wrap, value))
    return tuple.__new__(type(value), map(wrap, value)) if isinstance(value, tuple) else value


def unwrap(value: Any, found: list[Any] | None = None) -> Any:
    """An argument for dpnp. The device arrays in it are added to `found`."""
    if isinstance(value, dpnp.ndarray | DeviceNDArray):
        if found is not None:
            found.append(value)
        return value._plain if isinstance(value, ndarray) else dpnp.asarray(value)
    if type(value) in (list, tuple):
        return type(value)([unwrap(item, found) for item in value])
    return value


def adapt(function: Callable[..., Any], module: str, name: str) -> Callable[..., Any]:
    """A function or method of dpnp's, with CuPy's arrays, parameters and current device."""
    parameters = _parameters(function)
    positional = [p.name for p in parameters if p.kind < p.VAR_POSITIONAL]
    starred = any(p.kind is p.VAR_POSITIONAL for p in parameters)
    surplus = _POSITIONAL.get(name) or [p.name for p in parameters if p.kind is p.KEYWORD_ONLY]
    takes_host_arrays = _TAKE_HOST_ARRAYS.fullmatch(name)
    names = {p.name for p in parameters}

    @functools.wraps(function, updated=())
    def call(*args: Any, **keywords: Any) -> Any:
        found: list[Any] = []
        given = [unwrap(value, found) for value in args]
        options = {
            key if key in names else _KEYWORDS.get(key, key): unwrap(value, found)
            for key, value in keywords.items()
        }
        while len(given) < len(positional) and positional[len(given)] in options:
            given.append(options.pop(positional[len(given)]))
        if not starred and len(positional) < len(given) <= len(positional) + len(surplus):
            options |= zip(surplus, given[len(positional) :])
            del given[len(positional) :]
        if "sycl_queue" in names and not found and not {"device", "sycl_queue"} & options.keys():
            options["sycl_queue"] = dpnp_queue()
        if isinstance(options.get("device"), Device):
            options["sycl_queue"] = dpnp_queue(options.pop("device"))
        if isinstance(options.get("dtype"), list | np.dtype) and np.dtype(options["dtype"]).names:
            # Dask tries one, and expects this class.
            raise TypeError("dpnp has no structured dtypes: use numba.cuda.device_array")
        if takes_host_arrays:
            given = [_upload(x) if isinstance(x, np.ndarray) else x for x in given]
        elif given and not found and hasattr(function, "nin") and np.isscalar(given[0]):
            # dpnp's ufuncs need one array.
            given[0] = _upload(np.result_type(*given[: function.nin]).type(given[0]))
        elif name == "array" and options.get("copy") is False:
            # CuPy then copies if it must.
            options["copy"] = None
        with one_at_a_time:
            mend_arguments(name, given, options)
            result = function(*given, **options)
        if name in UPLOADS and len(given) == 1 and options.get("dtype") is None:
            _warn_if_narrowed(given[0], result)
        # As for `out=`, `+=` and `asarray`.
        for array in found:
            if isinstance(array, ndarray) and array._plain is result:
                return array
        return wrap(result)

    call.__module__, call.__name__, call.__qualname__ = module, name, name
    return call


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:
        return []


def _operator(method: Callable[..., Any]) -> Callable[..., Any]:
    compares = method.__name__.strip("_") in ("eq", "ge", "gt", "le", "lt", "ne")

    def apply(self: ndarray, *others: Any) -> Any:
        if not all(_is_known(other) and not isinstance(other, str | None) for other in others):
            return NotImplemented
        if compares and type(others[0]) is int and self.dtype.kind in "iu":
            limits = np.iinfo(self.dtype)
            # dpnp refuses an integer that the type cannot hold. Every element is on one side of it.
            if not limits.min <= others[0] <= limits.max:
                others = (math.copysign(math.inf, others[0]),)
        with one_at_a_time:
            result = method(self._plain, *map(unwrap, others))
        return self if result is self._plain else wrap(result)

    return apply


def _take_over_methods() -> None:
    binary = "add and divmod floordiv lshift matmul mod mul or pow rshift sub truediv xor"
    operators = [f"{side}{name}" for name in binary.split() for side in ("", "r", "i")]
    operators += ["abs", "copy", "eq", "ge", "gt", "invert", "le", "lt", "ne", "neg", "pos"]
    reads = ("bool", "bytes", "complex", "float", "format", "index", "int", "repr", "str")
    for name, member in vars(dpnp.ndarray).items():
        if name.startswith("__") and name.strip("_") in operators:
            setattr(ndarray, name, _operator(member))
        elif name.startswith("__") and name.strip("_") in reads:
            setattr(ndarray, name, adapt(member, "cupy", name))
        elif name in ("mT", "real", "imag"):
            getter = adapt(member.fget, "cupy", name)
            setattr(
                ndarray, name, property(getter, member.fset and adapt(member.fset, "cupy", name))
            )
        elif inspect.isfunction(member) and name[0] != "_" and name not in vars(ndarray):
            setattr(ndarray, name, adapt(member, "cupy", name))


_take_over_methods()
