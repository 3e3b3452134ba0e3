"""The former way to open a file, which a test helper and a benchmark still use."""

from contextlib import nullcontext
from typing import Any

from streambayes.files.intake import open_file


def open_source(path: Any, reading: Any, mapping: None, kind: Any) -> Any:
    return nullcontext(open_file(path, kind, reading)[1])
