"""Looking items up."""

import asyncio
import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from . import _native
from ._errors import BadInput
from ._items import Item, Location, several

_MAX_ITEMS = 1 << 24


@dataclass(frozen=True, slots=True)
class Result:
    """Whether one item is in the set. It is true if it is."""

    found: bool
    label_bytes: bytes | None = field(repr=False)
    """Its label, if it is found and the set has labels."""

    @property
    def label(self) -> str | None:
        """The same as text. The publisher chose it, so escape it for a page or a terminal."""
        return None if self.label_bytes is None else self.label_bytes.decode(errors="replace")

    def __bool__(self) -> bool:
        return self.found


class Results(list[Result]):
    """One result for each item, in order, and what they cost."""

    epoch: int
    """The version of the set that they hold for."""
    fetch: Literal["download", "private"]
    traffic: int
    """The bytes of the messages to and from the servers."""
    downloaded: int
    """The bytes of the set's files that this lookup had to download."""


class _Manner(NamedTuple):
    pad: int
    digests: bool
    region: str | None
    literal: bool


class _Client:
    def __init__(
        self,
        public_key: str | bytes,
        set: Location,
        server: str,
        token: str | bytes | None = None,
        *,
        name: str | None = None,
        cache: Location | None = None,
        fetch: Literal["auto", "download", "private"] = "auto",
        timeout: float = 60,
        refresh_after: float = 60,
    ) -> None:
        """Contacts no server yet.

        Args:
            public_key: The text of the publisher's `key.pub`. Never take it from the set's host.
            set: The set's URL, or its directory.
            server: The query server's URL.
            token: It is sent without TLS only to this machine.
            name: The set's name, if that is not the last part of its URL.
            cache: Where to keep the set and the last version seen. By default it is the command line's.
                It must outlast the process, which is how the next one refuses a rollback.
            fetch: Whether to download the set or to retrieve rows of it. `auto` takes the fewer bytes.
            timeout: The seconds to wait for each step of a server, and between all tries at one.
            refresh_after: The seconds after which a lookup asks for a newer version of the set.
        """
        self._native = _native.Client(
            {
                "public_key": public_key,
                "set": set,
                "server": server,
                "token": token,
                "name": name,
                "cache": cache,
                "fetch": fetch,
                "timeout": timeout,
                "refresh_after": refresh_after,
            }
        )

    def _lookup(self, items: list[Item], manner: _Manner, stop: _native.Stop | None) -> Results:
        each, epoch, tables, traffic, downloaded = self._native.lookup(items, manner, stop)
        results = Results(itertools.starmap(Result, each))
        results.epoch, results.traffic, results.downloaded = epoch, traffic, downloaded
        results.fetch = "private" if tables else "download"
        return results


class SetClient(_Client):
    """Looks items up in one published set.

    Keep it, since it holds the set and its connections. Threads can share it, and it survives a fork.
    """

    def lookup(
        self,
        items: Iterable[Item],
        *,
        pad: int = 0,
        digests: bool = False,
        region: str | None = None,
        literal: bool = False,
    ) -> Results:
        """Applies the set's rules to each item, so give a password as it was typed.

        With no items it only fetches what later lookups need. Other threads run meanwhile.

        Args:
            items: At most 2**24 of them, of at most 1 MiB each.
            pad: The server sees at least so many items. They all count against a quota.
            digests: The items are hex digests already, for a set that lists digests.
            region: The country, such as `GB`, of phone numbers that have no calling code.
            literal: A line's end or a byte-order mark is part of an item, and no mistake.

        Raises:
            TacitaError: Above all `Unreachable`, `OverQuota` or `ServerCheated`.
        """
        return self._lookup(_gather(items), _Manner(pad, digests, region, literal), None)

    def contains(self, item: Item) -> bool:
        """Whether one item is in the set."""
        return self.lookup([item])[0].found

    __contains__ = contains


class AsyncSetClient(_Client):
    """A `SetClient` for asyncio. Each lookup takes a thread of the loop's executor, and can be cancelled."""

    async def lookup(
        self,
        items: Iterable[Item],
        *,
        pad: int = 0,
        digests: bool = False,
        region: str | None = None,
        literal: bool = False,
    ) -> Results:
        """As `SetClient.lookup`."""
        manner, stop = _Manner(pad, digests, region, literal), _native.Stop()
        try:
            return await asyncio.to_thread(self._lookup, _gather(items), manner, stop)
        finally:
            stop.set()

    async def contains(self, item: Item) -> bool:
        """Whether one item is in the set."""
        return (await self.lookup([item]))[0].found


def _gather(items: Iterable[Item]) -> list[Item]:
    gathered = list(itertools.islice(several(items), _MAX_ITEMS + 1))
    if len(gathered) > _MAX_ITEMS:
        raise BadInput(f"a lookup has at most {_MAX_ITEMS} items", "bad_items")
    return gathered
