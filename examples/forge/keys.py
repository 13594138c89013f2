#!/usr/bin/python3 -BES
"""The module's keys_command: `keys.py USER SCOPE` prints the keys that may use a scope."""

import pwd
import sqlite3
import sys

from forge import DATABASE, HOME, LEVELS, REPOSITORIES, slot

# The repository at this slot or, if there is none, the next one round.
NEAREST = """
SELECT coalesce(
    (SELECT min(slot) FROM repositories WHERE slot >= ?), (SELECT min(slot) FROM repositories)
)
"""


def main(user: str, scope: str = "") -> int:
    access, _, name = scope.partition(":")
    if access not in LEVELS or pwd.getpwnam(user).pw_uid != REPOSITORIES.stat().st_uid:
        return 1 if scope else 0

    database = sqlite3.connect(f"{DATABASE.as_uri()}?mode=ro", uri=True)
    wanted = slot(database, name)
    (found,) = database.execute(NEAREST, [wanted]).fetchone()
    query = "SELECT key FROM members WHERE slot = ? AND level >= ?"
    # The module has checked that the scope is plain, so it needs no quoting.
    options = f'restrict,command="{HOME}/serve.py {scope}"'
    for (key,) in database.execute(query, [found, LEVELS[access]]):
        print(options, key)
    # Under a status of 1 the keys admit nobody. They only make a name that is free look like one that is taken.
    return 0 if found == wanted else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
