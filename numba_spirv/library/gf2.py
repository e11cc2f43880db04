"""Linear maps of 128 bits, where adding is exclusive or. They let a generator skip far ahead."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

#: A vector is a row of two uint64. Row i here has only bit i % 8 of byte i // 8.
_BASIS = np.packbits(np.eye(128, dtype=np.uint8), axis=1, bitorder="little").view(np.uint64)


class LinearMap:
    """A map that is known by what it makes of each single bit."""

    def __init__(self, images: np.ndarray) -> None:
        self._images = images
        #: For each byte of a vector, the image of each of its values.
        self._tables = np.zeros((16, 256, 2), np.uint64)
        for bit in range(8):
            known = 1 << bit
            self._tables[:, known : 2 * known] = self._tables[:, :known] ^ images[bit::8, None]

    @classmethod
    def of(cls, function: Callable[[np.ndarray], np.ndarray]) -> LinearMap:
        return cls(function(_BASIS))

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        result = np.zeros_like(vectors)
        for table, byte in zip(self._tables, vectors.view(np.uint8).T):
            result ^= table.take(byte, axis=0)
        return result

    def power(self, exponent: int) -> LinearMap:
        """The map applied `exponent` times."""
        images, square = _BASIS, self
        while exponent:
            if exponent & 1:
                images = square(images)
            if exponent := exponent >> 1:
                square = LinearMap(square(square._images))
        return LinearMap(images)
