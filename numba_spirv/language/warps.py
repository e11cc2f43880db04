"""Exchanges between the 32 lanes of a warp."""

from __future__ import annotations

from numba.core import types

from numba_spirv.dtypes import REAL, Vector
from numba_spirv.language.builtin import Signature, builtin, signature


def _shuffle(mask: types.Type, value: types.Type, lane: types.Type) -> Signature | None:
    if isinstance(mask, types.Integer) and isinstance(lane, types.Integer):
        if isinstance(value, types.Number | types.Boolean | Vector):
            value = types.unliteral(value)
            return signature(value, types.uint32, value, types.int32)
    return None


@builtin
def shfl_sync(mask: types.Type, value: types.Type, src_lane: types.Type) -> Signature | None:
    """The `value` of lane `src_lane` modulo 32."""
    return _shuffle(mask, value, src_lane)


@builtin
def shfl_up_sync(mask: types.Type, value: types.Type, delta: types.Type) -> Signature | None:
    """The `value` of lane `laneid - delta`, or this lane's if there is none."""
    return _shuffle(mask, value, delta)


@builtin
def shfl_down_sync(mask: types.Type, value: types.Type, delta: types.Type) -> Signature | None:
    """The `value` of lane `laneid + delta`, or this lane's if that is past 31."""
    return _shuffle(mask, value, delta)


@builtin
def shfl_xor_sync(mask: types.Type, value: types.Type, lane_mask: types.Type) -> Signature | None:
    """The `value` of lane `laneid ^ lane_mask`."""
    return _shuffle(mask, value, lane_mask)


def _vote(result: types.Type, mask: types.Type, predicate: types.Type) -> Signature | None:
    if isinstance(mask, types.Integer) and isinstance(predicate, REAL):
        return signature(result, types.uint32, types.boolean)
    return None


@builtin
def all_sync(mask: types.Type, predicate: types.Type) -> Signature | None:
    """Whether the predicate is true in all the lanes of `mask`."""
    return _vote(types.boolean, mask, predicate)


@builtin
def any_sync(mask: types.Type, predicate: types.Type) -> Signature | None:
    """Whether the predicate is true in any lane of `mask`."""
    return _vote(types.boolean, mask, predicate)


@builtin
def eq_sync(mask: types.Type, predicate: types.Type) -> Signature | None:
    """Whether the predicate is the same in all the lanes of `mask`."""
    return _vote(types.boolean, mask, predicate)


@builtin
def ballot_sync(mask: types.Type, predicate: types.Type) -> Signature | None:
    """An int32 with a bit for each lane of `mask` whose predicate is true."""
    return _vote(types.int32, mask, predicate)


def _match(result: types.Type, mask: types.Type, value: types.Type) -> Signature | None:
    if isinstance(mask, types.Integer) and isinstance(value, REAL):
        return signature(result, types.uint32, types.unliteral(value))
    return None


@builtin
def match_any_sync(mask: types.Type, value: types.Type) -> Signature | None:
    """An int32 with a bit for each lane of `mask` whose `value` has the same bits as this one."""
    return _match(types.int32, mask, value)


@builtin
def match_all_sync(mask: types.Type, value: types.Type) -> Signature | None:
    """The lanes of `mask` and True if `value` has the same bits in all, else `(0, False)`."""
    return _match(types.Tuple([types.int32, types.boolean]), mask, value)


@builtin
def activemask() -> Signature:
    """A uint32 with a bit for each lane that is executing this call."""
    return signature(types.uint32)


@builtin
def lanemask_lt() -> Signature:
    """A uint32 with a bit for each lane below this one."""
    return signature(types.uint32)


@builtin
def syncwarp(mask: types.Type | None = None) -> Signature | None:
    """Wait for the warp's lanes, and order their memory accesses."""
    if mask is None:
        return signature(types.none)
    return signature(types.none, types.uint32) if isinstance(mask, types.Integer) else None
