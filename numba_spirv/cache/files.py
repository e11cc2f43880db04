"""Entries on disk: one file each, written whole or not at all, and checked when read."""

from __future__ import annotations

import contextlib
import hashlib
import os
import pickle
import re
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core import config

#: For each function. Editing it leaves entries behind, and the oldest make room.
MAX_ENTRIES = 256
_SUFFIX = ".nbs"
_CHECKSUM_BYTES = 32


def _folders(source: str) -> list[Path]:
    """Where Numba keeps the cache of a file's functions, in order of preference."""
    folder = Path(os.path.abspath(source)).parent
    on_disk = os.path.isfile(source)
    digest = hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
    subfolder = f"{folder.name[:64]}_{digest}" if on_disk else "generated"
    if chosen := os.environ.get("NUMBA_CACHE_DIR") or config.CACHE_DIR:
        return [Path(chosen, subfolder)]
    user = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return [folder / "__pycache__"] * on_disk + [Path(user, "numba", subfolder)]


def _checksum(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(key.encode() + payload).digest()


class Entries:
    """The entries of one function. A file that cannot be read or written is only a miss."""

    def __init__(self, function: Callable[..., Any]) -> None:
        source = function.__code__.co_filename
        self._folders = _folders(source)
        #: The folder that was used last, or else the preferred one.
        self.folder = self._folders[0]
        self._stem = re.sub(r"[^\w.]", "", f"{Path(source).stem}.{function.__name__}", flags=re.A)

    def _name(self, key: str) -> str:
        return f"{self._stem[-100:]}-{key}{_SUFFIX}"

    def load(self, key: str) -> Any:
        """The value stored under `key`, or None."""
        for folder in self._folders:
            # Unpickling fails in many ways, as when an exception's class is not defined yet.
            with contextlib.suppress(Exception):
                content = (folder / self._name(key)).read_bytes()
                payload = content[_CHECKSUM_BYTES:]
                if content[:_CHECKSUM_BYTES] == _checksum(key, payload):
                    self.folder = folder
                    return pickle.loads(payload)
        return None

    def store(self, key: str, value: object) -> str | None:
        """Returns the reason if the value could not be stored."""
        try:
            payload = pickle.dumps(value)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            return str(error)
        for folder in self._folders:
            draft = folder / self._name(uuid.uuid4().hex)
            try:
                folder.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(_checksum(key, payload) + payload)
                draft.replace(folder / self._name(key))
            except OSError as error:
                reason = str(error)
                with contextlib.suppress(OSError):
                    draft.unlink()
            else:
                self.folder = folder
                self._prune()
                return None
        return reason

    def discard(self, key: str) -> None:
        for folder in self._folders:
            with contextlib.suppress(OSError):
                (folder / self._name(key)).unlink()

    def _prune(self) -> None:
        # Another process may be doing the same.
        with contextlib.suppress(OSError):
            paths = list(self.folder.glob(self._name("*")))
            if len(paths) > MAX_ENTRIES:
                paths.sort(key=lambda path: path.stat().st_mtime_ns)
                for path in paths[:-MAX_ENTRIES]:
                    path.unlink()
