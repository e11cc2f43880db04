"""What `help()` and editors show of a built-in: its parameters as a kernel's author knows them.

A typer's own annotations are Numba's types. Built-ins name their parameters alike, so the names say
what they take. `interface.pyi` is written from these.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from inspect import Parameter, Signature, signature
from typing import Any

from numba.core import types

_PARAMETERS: dict[str, Any] = {
    **dict.fromkeys(("ndim", "mask", "lane_mask", "src_lane", "delta", "ns", "thread"), int),
    **dict.fromkeys(("idx", "shape"), int | tuple[int, ...]),
    "alignment": int,
    "predicate": object,
}
_RESULTS: dict[str, Any] = {
    name: result
    for result, names in (
        (None, "nanosleep stcg stcs store stwb stwt syncthreads syncwarp"),
        (None, "threadfence threadfence_block threadfence_system"),
        (int, "activemask ballot_sync brev clz ffs grid gridsize lanemask_lt match_any_sync popc"),
        (int, "syncthreads_and syncthreads_count syncthreads_or"),
        (bool, "all_sync any_sync eq_sync"),
        (float, "cbrt fma"),
        (tuple[int, bool], "match_all_sync"),
    )
    for name in names.split()
}


def declaration_of(name: str, typer: Callable[..., Any]) -> Signature:
    def declared(parameter: Parameter) -> Parameter:
        annotation = _PARAMETERS.get(parameter.name, Any)
        is_optional = parameter.default is None and annotation is not Any
        return parameter.replace(annotation=annotation | None if is_optional else annotation)

    parameters = map(declared, signature(typer).parameters.values())
    return Signature(list(parameters), return_annotation=_RESULTS.get(name, Any))


def _python_type(numba_type: types.Type) -> Any:
    if isinstance(numba_type, types.BaseTuple):
        return tuple[tuple(map(_python_type, numba_type))]  # type: ignore[misc]
    if isinstance(numba_type, types.Boolean):
        return bool
    return int if isinstance(numba_type, types.Integer) else float


@functools.cache
def _of_numbers(parameters: tuple[Any, ...], result: Any) -> Signature:
    named = zip("xyzw", parameters)
    listed = [Parameter(name, Parameter.POSITIONAL_ONLY, annotation=x) for name, x in named]
    return Signature(listed, return_annotation=result)


def numeric(parameters: Sequence[types.Type], result: types.Type) -> Signature:
    """The declaration of a function of numbers."""
    return _of_numbers(tuple(map(_python_type, parameters)), _python_type(result))
