"""Private lookups in a published set: the server learns nothing of the items, and cannot lie unnoticed."""

from ._client import AsyncSetClient, Result, Results, SetClient
from ._errors import BadInput, BadSet, OverQuota, Refused, ServerCheated, TacitaError, Unreachable
from ._publish import Published, Updated, keygen, publish, update

__all__ = [
    "AsyncSetClient",
    "BadInput",
    "BadSet",
    "OverQuota",
    "Published",
    "Refused",
    "Result",
    "Results",
    "ServerCheated",
    "SetClient",
    "TacitaError",
    "Unreachable",
    "Updated",
    "keygen",
    "publish",
    "update",
]
