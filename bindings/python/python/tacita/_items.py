"""What callers give as items."""

import io
import os
from collections.abc import Iterable
from typing import TypeVar

Item = str | bytes | bytearray
Location = str | os.PathLike[str]

_T = TypeVar("_T")


def several(items: Iterable[_T]) -> Iterable[_T]:
    """Refuses what Python would iterate over without complaint, to a wrong result."""
    if isinstance(items, str | bytes | bytearray):
        raise TypeError("give a list of items, and not one by itself")
    if isinstance(items, io.IOBase):
        raise TypeError("give a file's lines without their ends, and not the file")
    return items
