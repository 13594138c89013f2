"""Prints the microseconds of one lookup, blocking and under asyncio. The benchmark `targets` runs it."""

import asyncio
import sys
import time
from pathlib import Path

import tacita

SERVER, LOOKUPS = sys.argv[1], int(sys.argv[2])
KEY = Path("key.pub").read_text()


def blocking() -> float:
    client = tacita.SetClient(KEY, "set", SERVER, cache="cache")
    client.contains("listed")
    began = time.perf_counter()
    for _ in range(LOOKUPS):
        assert client.contains("listed")
    return time.perf_counter() - began


async def with_asyncio() -> float:
    client = tacita.AsyncSetClient(KEY, "set", SERVER, cache="cache")
    await client.contains("listed")
    began = time.perf_counter()
    for _ in range(LOOKUPS):
        assert await client.contains("listed")
    return time.perf_counter() - began


print(blocking() * 1e6 / LOOKUPS, asyncio.run(with_asyncio()) * 1e6 / LOOKUPS)
