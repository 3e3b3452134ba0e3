import json
import subprocess
import sys
from datetime import datetime

MESSAGE = "a\nb \x1b[2J 体育 \udc80"
PROGRAM = f"""
import logging, pathlib, sys, warnings
from streambayes.roles.monitoring.logs import start_logging

start_logging(sys.argv[1], "info", "news")
log = logging.getLogger("streambayes.part")
log.debug("too fine")
logging.getLogger("library").info("not ours")
log.info({MESSAGE!a}, extra={{"offset": 7, "path": pathlib.Path("x")}})
try:
    1 / 0
except ZeroDivisionError:
    log.exception("crashed")
warnings.warn("from a library")
"""


def logged(form: str) -> list[str]:
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, form], capture_output=True, encoding="utf-8", check=True
    )
    assert done.stdout == ""
    return done.stderr.splitlines()


def test_json_logs_are_one_object_a_line_whatever_is_logged():
    first, crash, warning = map(json.loads, logged("json"))
    assert datetime.fromisoformat(first.pop("time")).tzinfo
    assert first == {"level": "info", "message": MESSAGE, "model": "news", "offset": 7, "path": "x"}
    assert crash["traceback"].endswith("ZeroDivisionError: division by zero")
    assert (warning["level"], "from a library" in warning["message"]) == ("warning", True)


def test_text_logs_escape_control_characters_and_keep_tracebacks_readable():
    first, crash, traceback, *_ = logged("text")
    assert first.endswith(r" info a\nb \x1b[2J 体育 \udc80 offset=7 path=x")
    assert crash.endswith(" error crashed")
    assert traceback == "Traceback (most recent call last):"
