"""Making keys, and publishing versions of a set."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Literal

from . import _native
from ._items import Item, Location, several

Label = Item | int | None
Entries = Iterable[Item] | Iterable[Sequence[Label]] | Mapping[str, Label] | Mapping[bytes, Label]
Rule = Literal["trim", "lowercase", "nfc", "digits", "phone", "sha1", "ntlm"]

# The last second that a datetime can hold.
_LAST_SECOND = 253_402_300_799


@dataclass(frozen=True)
class Published:
    """A version of a set."""

    epoch: int
    id: str
    expires: datetime


@dataclass(frozen=True)
class Updated(Published):
    """A version, and by how many items it differs from the last."""

    added: int
    removed: int
    relabelled: int


def keygen(path: Location) -> str:
    """Writes `path` for query servers, `path.sign` for the publisher and `path.pub` for clients.

    It overwrites nothing, and returns the text of the last.
    """
    return _native.keygen(path)


def publish(
    key: Location,
    set: Location,
    items: Entries,
    *,
    normalize: Rule | Iterable[Rule] | None = None,
    function: Literal["ovuf", "voprf"] | None = None,
    name: str | None = None,
    capacity: int | None = None,
    label_length: int | None = None,
    region: str | None = None,
    expires: timedelta | None = None,
    tables: bool = True,
    literal: bool = False,
) -> Published:
    """Publishes a version that holds just these items, as `tacita set publish` does.

    It streams them, on all cores. If it fails or is interrupted, the earlier version stays. A setting that is
    `None` stays as it was in that version.

    Args:
        key: The path that `keygen` was given.
        set: The set's directory.
        items: Items, or pairs of an item and its label, or a mapping from one to the other.
        normalize: The rules that turn a text into an item. Under `sha1` or `ntlm`, give hex digests.
        function: `voprf` has the smaller lookups.
        name: What tells it from the publisher's other sets. At first it is the directory's name.
        capacity: The most items that updates can bring it to. At first, twice as many.
        label_length: The most bytes in a label. At first, enough for the longest.
        region: The country, such as `GB`, of phone numbers that have no calling code.
        expires: For how long clients accept this version. At first, 90 days.
        tables: Without tables, clients must download the set.
        literal: A line's end or a byte-order mark is part of an item, and no mistake.
    """
    if isinstance(normalize, str):
        normalize = [normalize]
    settings = _settings(key, set, region, expires, tables, literal) | {
        "normalize": None if normalize is None else list(normalize),
        "function": function,
        "name": name,
        "capacity": capacity,
        "label_length": label_length,
    }
    return Published(*_version(*_native.Publisher(settings).publish(_entries(items))))


def update(
    key: Location,
    set: Location,
    *,
    add: Entries = (),
    remove: Iterable[Item] = (),
    compact: bool = False,
    region: str | None = None,
    expires: timedelta | None = None,
    tables: bool = True,
    literal: bool = False,
) -> Updated:
    """Publishes only some changes, as `tacita set update` does. With none, it renews the expiry.

    An item that is there already gets its new label. One that is both added and removed is removed.
    `compact` folds all updates into one segment. The other arguments are those of `publish`.
    """
    publisher = _native.Publisher(_settings(key, set, region, expires, tables, literal))
    version, counts = publisher.update(_entries(add), several(remove), compact)
    return Updated(*_version(*version), *counts)


def _settings(
    key: Location, set: Location, region: str | None, expires: timedelta | None, tables: bool, literal: bool
) -> dict[str, object]:
    seconds = None if expires is None else expires.total_seconds()
    return {
        "key": key,
        "set": set,
        "region": region,
        "expires": seconds,
        "tables": tables,
        "literal": literal,
    }


def _entries(entries: Entries) -> Iterable[object]:
    return entries.items() if isinstance(entries, Mapping) else several(entries)


def _version(epoch: int, id: str, expires: int, conflicts: int) -> tuple[int, str, datetime]:
    if conflicts:
        warnings.warn(f"dropped {conflicts} labels, each of an item that came with another too", stacklevel=3)
    return epoch, id, datetime.fromtimestamp(min(expires, _LAST_SECOND), timezone.utc)
