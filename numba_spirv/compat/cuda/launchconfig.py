"""numba-cuda's `launchconfig`: the launch for which a kernel is being compiled."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from numba_spirv.dispatch.configuration import ConfiguredKernel, compiling_for

__all__ = ["capture_compile_config", "current_launch_config", "ensure_current_launch_config"]


def current_launch_config() -> ConfiguredKernel | None:
    """The launch that started this thread's compilation, if one is under way."""
    return compiling_for.get()


def ensure_current_launch_config() -> ConfiguredKernel:
    if (config := compiling_for.get()) is None:
        raise RuntimeError("No launch config is set: this thread is not compiling for a launch")
    return config


@contextlib.contextmanager
def capture_compile_config(dispatcher: Any) -> Iterator[dict[str, ConfiguredKernel | None]]:
    """Afterwards, "config" is the latest launch in the block that `dispatcher` compiled for."""
    if dispatcher is None:
        raise TypeError("capture_compile_config needs a kernel")
    record: dict[str, ConfiguredKernel | None] = {"config": None}
    watcher = lambda config: record.update(config=config)  # noqa: E731
    dispatcher.compile_watchers.append(watcher)
    try:
        yield record
    finally:
        dispatcher.compile_watchers.remove(watcher)
