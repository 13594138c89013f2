"""What the forge's three programs share. Its data lies beside them."""

import hmac
import sqlite3
from pathlib import Path

HOME = Path(__file__).resolve().parent
DATABASE = HOME / "forge.db"
REPOSITORIES = HOME / "repositories"

# A writer may read too.
LEVELS = {"read": 1, "write": 2}


def slot(database: sqlite3.Connection, name: str) -> bytes:
    """A name's place in an order that nobody outside can work out."""
    (secret,) = database.execute("SELECT secret FROM forge").fetchone()
    return hmac.digest(secret, name.encode(), "sha256")
