/** What can go wrong. No error means that an item is absent, and none holds an item or a token. */

/** Any failure. By itself it is one of this machine, such as a cache that cannot be written. */
export class TacitaError extends Error {
  override name = "TacitaError";

  constructor(
    message: string,
    /** The word that the command line's `--json` gives for it, such as `over_quota`. */
    readonly code = "other",
    /** For how many milliseconds the server asked to be left alone. */
    readonly retryAfter?: number | undefined,
  ) {
    super(message);
  }
}

/** A server could not be reached or did not deliver, even after further tries. */
export class Unreachable extends TacitaError {
  override name = "Unreachable";
}

/** The server would not answer, as for a token that it does not know. */
export class Refused extends TacitaError {
  override name = "Refused";
}

/** The query has more items than the quota has left. `retryAfter` says when it fills up. */
export class OverQuota extends Refused {
  override name = "OverQuota";
}

/** The server's answers failed their check. That does not depend on the items. */
export class ServerCheated extends TacitaError {
  override name = "ServerCheated";
}

/** The set is not signed by the pinned key, or is expired, rolled back, damaged or another set. */
export class BadSet extends TacitaError {
  override name = "BadSet";
}

/** An item, a key or a setting will not do. */
export class BadInput extends TacitaError {
  override name = "BadInput";
}
