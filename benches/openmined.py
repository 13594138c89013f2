"""Times openmined.psi once, for `set_targets`: `openmined.py LISTED ASKED`.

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
    middle = process_time()
    request = client.CreateRequest(ours)
    response = server.ProcessRequest(request)
    found = client.GetIntersection(published, response)
    end = process_time()

    assert sorted(found) == list(range(asked // 2))
    traffic = request.ByteSize() + response.ByteSize()
    return middle - start, published.ByteSize(), end - middle, traffic


if __name__ == "__main__":
    print(*measure(int(sys.argv[1]), int(sys.argv[2])))
