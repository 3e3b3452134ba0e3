"""Times, which are all in epoch milliseconds."""

import time
from datetime import UTC, datetime

from streambayes import limits
from streambayes.errors import BadRecord, Cause


def now_ms() -> int:
    """Epoch milliseconds, the unit of every stored time."""
    return time.time_ns() // 1_000_000


def milliseconds(time: str | float) -> int:
    """Epoch milliseconds from those, or from ISO 8601. A time with no zone is in UTC."""
    if isinstance(time, str):
        try:
            time = (
                float(time) if time.isdecimal() and len(time) != len("YYYYMMDD") else _iso_milliseconds(time)
            )
        except ValueError:
            raise BadRecord(
                Cause.INVALID_FIELD, f"`time` {time!r} is not ISO 8601 or epoch milliseconds"
            ) from None
    if not -limits.TIME < time < limits.TIME:
        raise BadRecord(
            Cause.INVALID_FIELD, f"`time` {time} is out of range: give epoch milliseconds, or ISO 8601"
        )
    if 1e9 <= time < 1e10:  # as milliseconds it is in January 1970, and so older than every other statement
        raise BadRecord(
            Cause.INVALID_FIELD, f"`time` {time:.0f} looks like epoch seconds: give milliseconds, or ISO 8601"
        )
    return min(round(time), limits.TIME - 1)


def _iso_milliseconds(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return 1000 * (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
