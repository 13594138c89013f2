"""Times openmined.psi, for `set_targets`: `openmined.py LISTED ASKED`.

Prints the CPU seconds and the bytes of publishing, and then those of a query.
"""

import sys
from time import process_time

import private_set_intersection.python as psi  # type: ignore


def items(start: int, count: int) -> list[str]:
    return [f"item-{number}" for number in range(start, start + count)]


def measure(listed: int, asked: int) -> tuple[float, int, float, int]:
    theirs, ours = items(0, listed), items(listed - asked // 2, asked)
    server = psi.server.CreateWithNewKey(True)
    client = psi.client.CreateWithNewKey(True)

    # Its rate of false positives is for a whole query.
    start = process_time()
    published = server.CreateSetupMessage(asked / 2**40, asked, theirs, psi.DataStructure.GCS)
    publishing = process_time() - start

    queries: list[float] = []
    for _ in range(8):
        start = process_time()
        request = client.CreateRequest(ours)
        response = server.ProcessRequest(request)
        found = client.GetIntersection(published, response)
        queries.append(process_time() - start)
        assert sorted(found) == list(range(asked // 2))
    traffic = request.ByteSize() + response.ByteSize()
    return publishing, published.ByteSize(), min(queries), traffic


if __name__ == "__main__":
    print(*measure(int(sys.argv[1]), int(sys.argv[2])))
