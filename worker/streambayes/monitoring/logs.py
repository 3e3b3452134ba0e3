"""Logs on standard error, one event a line. They name a record by its position, never by its text."""

import logging
from datetime import UTC, datetime
from typing import Any

import msgspec

_BUILT_IN = frozenset([*vars(logging.makeLogRecord({})), "message", "asctime"])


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
        if record.exc_info:
            details["traceback"] = self.formatException(record.exc_info)
        if self._form == "text":
            return " ".join([time, level, message, *(f"{name}={value}" for name, value in details.items())])
        event = {"time": time, "level": level, "message": message, "model": self._model, **details}
        return msgspec.json.encode(event, enc_hook=str).decode()


def start_logging(form: str, level: str, model: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(form, model))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("streambayes").setLevel(level.upper())
