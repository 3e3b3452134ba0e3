import pytest

from tests.commands import jsonl, on_file


@pytest.fixture
def trained(tmp_path):
    """Learns samples into a model file, and gives the commands for it."""

    def trained(samples, *options):
        cli = on_file(tmp_path / "m.model")
        cli.learn(jsonl(tmp_path / "samples.jsonl", samples), *options)
        return cli

    return trained
