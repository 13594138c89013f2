"""Times openmined.psi, in memory: `openmined.py LISTED ASKED TRIES`.

Prints a cost as `cost.rs` reads it: that of publishing if ASKED is zero, and otherwise that of a query.
"""

import sys
from time import process_time

import private_set_intersection.python as psi  # type: ignore


def items(start: int, count: int) -> list[str]:
    return [f"item-{number}" for number in range(start, start + count)]


def measure(listed: int, asked: int, tries: int) -> tuple[float, int]:
    theirs, ours = items(0, listed), items(listed - asked // 2, asked)
    server = psi.server.CreateWithNewKey(True)
    client = psi.client.CreateWithNewKey(True)

    # Its rate of false positives is for a whole query, and ours is 2^-40 for each item.
    size = max(asked, 1)
    start = process_time()
    published = server.CreateSetupMessage(size / 2**40, size, theirs, psi.DataStructure.GCS)
    if not asked:
        return process_time() - start, published.ByteSize()

    queries: list[float] = []
    for _ in range(tries):
        start = process_time()
        request = client.CreateRequest(ours)
        response = server.ProcessRequest(request)
        found = client.GetIntersection(published, response)
        queries.append(process_time() - start)
        assert sorted(found) == list(range(asked // 2))
    return min(queries), request.ByteSize() + response.ByteSize()


if __name__ == "__main__":
    seconds, length = measure(*map(int, sys.argv[1:]))
    print(seconds * 1e6, 0, 0, length)
