import pytest

from streambayes.features.mapping import Mapping
from streambayes.features.records import Statement
from streambayes.files.reader import open_source
from streambayes.files.settings import Reading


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
    """Opens a source with options as keywords."""

    def source(path, fields=None, where=None, kind=Statement, **reading):
        return open_source(path, Reading(**reading), Mapping(fields or {}, where, only_mapped=False), kind)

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
