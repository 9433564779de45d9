"""Seeded draws. Unlike ``random``, they are the same on every version of Python."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from itertools import count
from typing import TypeVar

T = TypeVar("T")


class Dice:
    def __init__(self, label: str) -> None:
        self._label = label
        self._throws = count()

    def between(self, low: int, high: int) -> int:
        """Draw a whole number. Both ends are included."""
        digest = sha256(f"{self._label}/{next(self._throws)}".encode()).digest()
        return low + int.from_bytes(digest) % (high - low + 1)

    def pick(self, items: Sequence[T]) -> T:
        return items[self.between(0, len(items) - 1)]

    def shuffled(self, items: Iterable[T]) -> list[T]:
        left = list(items)
        return [left.pop(self.between(0, len(left) - 1)) for _ in range(len(left))]
