"""What can go wrong. No error means that an item is absent, and none holds an item or a token."""


class TacitaError(Exception):
    """Any failure. By itself it is one of this machine, such as a cache that cannot be written."""

    code: str
    """The word that the command line's `--json` gives for it, such as `over_quota`."""
    retry_after: float | None
    """For how many seconds the server asked to be left alone."""

    def __init__(self, message: str, code: str = "other", retry_after: float | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.retry_after = retry_after


class Unreachable(TacitaError):
    """A server could not be reached or did not deliver, even after further tries."""


class Refused(TacitaError):
    """The server would not answer, as for a token that it does not know."""


class OverQuota(Refused):
    """The query has more items than the quota has left. `retry_after` says when it fills up."""


class ServerCheated(TacitaError):
    """The server's answers failed their check. That does not depend on the items."""


class BadSet(TacitaError):
    """The set is not signed by the pinned key, or is expired, rolled back, damaged or another set."""


class BadInput(TacitaError, ValueError):
    """An item, a key or a setting will not do."""
