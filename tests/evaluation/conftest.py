import json

import pytest


@pytest.fixture
def write(tmp_path):
    """Saves records as JSON Lines, and gives the path."""

    def saved(records, name="samples.jsonl"):
        path = tmp_path / name
        path.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
        return path

    return saved
