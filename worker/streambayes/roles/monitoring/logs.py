"""Logs on standard error, one event a line. They name a record by its position, never by its text."""

import json
import logging
import re
from datetime import UTC, datetime
from typing import Any

_BUILT_IN = frozenset([*vars(logging.makeLogRecord({})), "message", "asctime"])
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class _Formatter(logging.Formatter):
    def __init__(self, form: str, model: str) -> None:
        super().__init__()
        self._form = form
        self._model = model

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message = record.levelname.lower(), record.getMessage()
        details: dict[str, Any] = {
            name: value for name, value in vars(record).items() if name not in _BUILT_IN
        }
        traceback = {"traceback": self.formatException(record.exc_info)} if record.exc_info else {}
        if self._form == "text":
            line = " ".join([time, level, message, *(f"{name}={value}" for name, value in details.items())])
            return "\n".join([_CONTROL.sub(lambda found: repr(found[0])[1:-1], line), *traceback.values()])
        event = {"time": time, "level": level, "message": message, "model": self._model, **details}
        return json.dumps(event | traceback, default=str, ensure_ascii=False, separators=(",", ":"))


def start_logging(form: str, level: str, model: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(form, model))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("streambayes").setLevel(level.upper())
