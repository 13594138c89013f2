#!/usr/bin/python3 -BES
"""The forced command: `serve.py SCOPE` runs git's request, if that lies within the scope."""

import os
import shlex
import subprocess
import sys

from forge import LEVELS, REPOSITORIES

NEEDS = {"git-upload-pack": "read", "git-upload-archive": "read", "git-receive-pack": "write"}


def main(scope: str) -> None:
    access, _, name = scope.partition(":")
    try:
        program, path = shlex.split(os.environ.get("SSH_ORIGINAL_COMMAND", ""))
        needed = NEEDS[program]
    except (KeyError, ValueError):
        sys.exit("forge: this account serves only git")
    if path.strip("/").removesuffix(".git") != name or LEVELS[access] < LEVELS[needed]:
        sys.exit(f"forge: this login is only for {scope}")

    repository = REPOSITORIES / f"{name}.git"
    if not repository.exists():
        subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", repository], check=True)
    os.execvp("git", ["git", program.removeprefix("git-"), str(repository)])


if __name__ == "__main__":
    main(*sys.argv[1:])
