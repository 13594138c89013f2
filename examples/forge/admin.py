#!/usr/bin/python3 -BES
"""Sets the forge up, and says who may use each repository. Run it as root."""

import argparse
import base64
import os
import pwd
import re
import secrets
import sqlite3
import sys
from collections.abc import Iterable
from pathlib import Path

from forge import DATABASE, LEVELS, REPOSITORIES, slot

SCHEMA = """
CREATE TABLE forge (secret BLOB NOT NULL);
CREATE TABLE repositories (slot BLOB PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE members (slot BLOB REFERENCES repositories, key TEXT, level INTEGER NOT NULL, PRIMARY KEY (slot, key));
"""
# No part ends in .git, so one repository never lies inside another.
NAME = re.compile(r"(?!.*\.git(/|$))\w[\w.-]{0,99}(/\w[\w.-]{0,99})?", re.ASCII)
KEY = re.compile(r"\s*((?:ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp\d+))\s+(AAAA[A-Za-z0-9+/]+=*)(\s.*)?", re.ASCII)


def initialize(account: str) -> None:
    """The account owns the repositories. It can read the database, and only root can change that."""
    user = pwd.getpwnam(account)
    DATABASE.touch(mode=0o600, exist_ok=False)
    os.chown(DATABASE, 0, user.pw_gid)
    DATABASE.chmod(0o640)
    REPOSITORIES.mkdir(mode=0o700)
    os.chown(REPOSITORIES, user.pw_uid, user.pw_gid)
    with sqlite3.connect(DATABASE) as database:
        database.executescript(SCHEMA)
        database.execute("INSERT INTO forge VALUES (?)", [secrets.token_bytes(32)])


def read_keys(path: Path) -> list[str]:
    """The type and the key of each line. A comment would name its owner, and an option would split the team."""
    keys = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        if match := KEY.fullmatch(line):
            keys.append(f"{match[1]} {match[2]}")
        elif line.strip() and not line.lstrip().startswith("#"):
            raise ValueError(f"{path}:{number}: give an Ed25519, ECDSA or RSA key, as its .pub file has it")
    if not keys:
        raise ValueError(f"{path}: it has no key")
    return keys


def allow(database: sqlite3.Connection, name: str, access: str, keys: Iterable[str]) -> None:
    if not NAME.fullmatch(name):
        raise ValueError(f"{name!r} is not a name such as project or team/project")
    place = slot(database, name)
    if access == "none":
        database.executemany("DELETE FROM members WHERE slot = ? AND key = ?", [(place, key) for key in keys])
    else:
        database.execute("INSERT OR IGNORE INTO repositories VALUES (?, ?)", [place, name])
        database.executemany("REPLACE INTO members VALUES (?, ?, ?)", [(place, key, LEVELS[access]) for key in keys])


def unowned_key() -> str:
    """A random point on the Ed25519 curve, whose private key nobody has."""
    p = 2**255 - 19
    while True:
        y = secrets.randbelow(p)
        # Whether x² = (y² - 1) / (d·y² + 1) has a root, where d = -121665/121666.
        if pow((y * y - 1) * (121666 - 121665 * y * y) * 121666, (p - 1) // 2, p) == 1:
            blob = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + y.to_bytes(32, "little")
            return f"ssh-ed25519 {base64.b64encode(blob).decode()}"


def add_samples(database: sqlite3.Connection) -> None:
    """999 small teams and one of 5000, out of the same people."""
    people = [unowned_key() for _ in range(5000)]
    for number in range(1, 1000):
        team = people[5 * number :][: 2 + number % 9]
        allow(database, f"sample/{number}", "write", team[::2])
        allow(database, f"sample/{number}", "read", team[1::2])
    allow(database, "sample/everyone", "write", people)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("init", help="make the database").add_argument("account")
    commands.add_parser("samples", help="add 1000 repositories with made-up members")
    command = commands.add_parser("allow", help="set what some keys may do, and make the repository if it is new")
    command.add_argument("repository")
    command.add_argument("access", choices=[*LEVELS, "none"])
    command.add_argument("keys", type=Path, nargs="+", help="files of public keys")
    arguments = parser.parse_args()

    if arguments.command == "init":
        initialize(arguments.account)
        return
    with sqlite3.connect(f"{DATABASE.as_uri()}?mode=rw", uri=True) as database:
        if arguments.command == "samples":
            add_samples(database)
        else:
            keys = [key for path in arguments.keys for key in read_keys(path)]
            allow(database, arguments.repository, arguments.access, keys)


if __name__ == "__main__":
    try:
        main()
    except (KeyError, OSError, ValueError, sqlite3.Error) as error:
        sys.exit(f"forge: {error}")
