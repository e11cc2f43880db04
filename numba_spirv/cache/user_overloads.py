"""The `@overload`s that users have added, which a cache key must cover."""

from __future__ import annotations

from typing import Any

from numba.core.typing.templates import builtin_registry

from numba_spirv.cache.versioned_code import is_versioned_function, versioned_name


class Overloads:
    """The templates that `@overload` and its kin have made of code that is not versioned."""

    def __init__(self) -> None:
        #: By the `id` of the function that they implement.
        self.of_functions: dict[int, list[Any]] = {}
        #: By the name of the attribute or method.
        self.of_attributes: dict[str, list[Any]] = {}
        #: Those of operators and of versioned functions, which code can reach without a name.
        self.everywhere: list[Any] = []
        self._functions_seen = self._attributes_seen = 0

    def refresh(self) -> None:
        """Take in the new templates. Numba's lists only grow."""
        for template in builtin_registry.functions[self._functions_seen :]:
            self._functions_seen += 1
            if not _may_reach_kernels(template):
                continue
            key = template.key
            if not (is_versioned_function(key) or versioned_name(key)):
                self.of_functions.setdefault(id(key), []).append(template)
            elif not is_versioned_function(template._overload_func):
                self.everywhere.append(template)
        for template in builtin_registry.attributes[self._attributes_seen :]:
            self._attributes_seen += 1
            if _may_reach_kernels(template) and not is_versioned_function(template._overload_func):
                self.of_attributes.setdefault(template._attr, []).append(template)

    def functions(self) -> list[Any]:
        """The functions that give the implementations, but for those in `everywhere`."""
        groups = *self.of_functions.values(), *self.of_attributes.values()
        return [template._overload_func for group in groups for template in group]


def _may_reach_kernels(template: Any) -> bool:
    return hasattr(template, "_overload_func") and template.metadata.get("target") != "cpu"


def template_parts(template: Any) -> tuple[Any, ...]:
    """All that was given to the decorator that made a template."""
    options = getattr(template, "_jit_options", None), getattr(template, "_strict", None)
    settings = template._inline.value, template.prefer_literal, template.metadata
    return template.__base__, template._overload_func, options, settings


overloads = Overloads()
