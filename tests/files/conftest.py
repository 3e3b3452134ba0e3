import pytest

from streambayes.files.intake import open_file
from streambayes.files.settings import Reading
from streambayes.records.types import Statement
from streambayes.settings import Mappings


@pytest.fixture
def write(tmp_path):
    """Writes a file, and any folders above it."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def source():
    """The rows of a file, with options as keywords."""

    def source(path, fields=None, where=None, kind=Statement, **reading):
        return open_file(path, kind, Reading(**reading), Mappings(map=fields or {}, where=where))[1]

    return source


@pytest.fixture
def records(source):
    """The records of a source that has no bad row."""

    def records(*arguments, **options):
        rows = list(source(*arguments, **options))
        assert [(row.place, row.error) for row in rows if row.error] == []
        return [row.record for row in rows if row.record is not None]

    return records


@pytest.fixture
def faults(source):
    """The bad rows of a source, as line → reason."""

    def faults(*arguments, **options):
        rows = source(*arguments, **options)
        return {int(row.place.rpartition(":")[2]): row.error.reason for row in rows if row.error}

    return faults
