from collections.abc import Iterable, Mapping
from os import PathLike
from typing import final

@final
class Stop:
    def set(self) -> None: ...

@final
class Client:
    def __new__(cls, settings: Mapping[str, object]) -> Client: ...
    def lookup(
        self, items: Iterable[object], manner: object, stop: Stop | None
    ) -> tuple[list[tuple[bool, bytes | None]], int, int, int, int]: ...

@final
class Publisher:
    def __new__(cls, settings: Mapping[str, object]) -> Publisher: ...
    def publish(self, items: Iterable[object]) -> tuple[int, str, int, int]: ...
    def update(
        self, add: Iterable[object], remove: Iterable[object], compact: bool
    ) -> tuple[tuple[int, str, int, int], tuple[int, int, int]]: ...

def keygen(path: str | PathLike[str]) -> str: ...
