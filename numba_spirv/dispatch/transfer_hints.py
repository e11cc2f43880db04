"""`In`, `Out` and `InOut`, which say which way a host array is copied."""

from __future__ import annotations

from typing import Any


class ArgHint:
    """A kernel argument with a direction. It has no effect on device arrays."""

    copy_in = True
    copy_out = True

    def __init__(self, value: Any) -> None:
        self.value = value


class In(ArgHint):
    """Copy the array to the device, and never back."""

    copy_out = False


class Out(ArgHint):
    """Only copy the array back. The kernel must write all of it."""

    copy_in = False


class InOut(ArgHint):
    """Copy the array to the device, and back if the kernel may write it. This is the default."""


def wrap_arg(value: Any, default: type[ArgHint] = InOut) -> ArgHint:
    """`value` with the hint `default`, unless it has one."""
    return value if isinstance(value, ArgHint) else default(value)
