"""What can go wrong, sorted by what the caller should do about it."""

from enum import StrEnum


class StreambayesError(Exception):
    """An error that is the user's to act on. Its message names the cause and the way out."""


class Misconfigured(StreambayesError):
    """A setting, credential or permission is wrong. Trying again will not help."""


class Denied(Misconfigured):
    """A permission is missing."""


class Refused(Misconfigured):
    """A topic will never take some records as they were sent. The writer has adapted, so send them again."""


class Outage(StreambayesError):
    """A service cannot take the request now. The same request may succeed later."""


class Loss(StreambayesError):
    """Data is gone, and only an operator can decide how to go on."""


class Cause(StrEnum):
    """The kinds of bad record: few and free of users' text, so fit for logs and metrics."""

    MALFORMED = "malformed"
    INVALID_FIELD = "invalid_field"
    TOO_LARGE = "too_large"
    NO_CLASS = "no_class"
    NO_FEATURES = "no_features"
    UNKNOWN_ID = "unknown_id"
    MODEL_LIMIT = "model_limit"
    SET_ASIDE = "set_aside"


class BadRecord(StreambayesError):
    """One record cannot be used. The reason may quote the record, so it never goes to a worker's log."""

    def __init__(self, cause: Cause, reason: str) -> None:
        super().__init__(reason)
        self.cause = cause
        self.reason = reason


class Conflict(StreambayesError):
    """A commit rested on something that has changed since, so none of it was written."""
