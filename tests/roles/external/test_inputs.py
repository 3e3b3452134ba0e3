"""Settings for outside topics that are refused before anything connects."""

import json
import re
from pathlib import Path

import pytest

from streambayes.cli.config import Config
from streambayes.errors import Misconfigured
from streambayes.records.batch import RecordBatch
from streambayes.records.types import Article, Statement
from streambayes.roles.inputs import Inputs, check_mappings
from streambayes.settings import ExternalTopics, InputMapping, Mappings, Services
from tests.roles.external.newsroom import deletion, edit, settings
from tests.services.checking import closed_port
from tests.services.workers import streambayes

NEWS = Services(model="news")


@pytest.mark.parametrize(
    ("topic", "message"),
    [("news.results", "own answers"), ("news.rejects", "own topics"), ("^cms.*", "name"), ("a,b", "repeat")],
)
def test_topic_that_cannot_be_an_outside_one_is_refused(topic, message):
    with pytest.raises(Misconfigured, match=message):
        Inputs(Statement, NEWS, ExternalTopics(samples_from=(topic,)), Mappings())


@pytest.mark.parametrize(
    ("kind", "fields", "lacking"),
    [
        (Statement, {"text": "body"}, "`class`"),
        (Statement, {"class": "desk"}, "`text`"),
        (Statement, {"class": "desk", "text": "body", "forget": "gone"}, "`id`"),
        (Article, {"id": "uuid"}, "`text`"),
    ],
)
def test_mapping_that_hides_a_needed_field_is_refused(kind, fields, lacking):
    with pytest.raises(Misconfigured, match=f"map {lacking}"):
        Inputs(
            kind, NEWS, ExternalTopics(samples_from=("cms",), articles_from=("cms",)), Mappings(map=fields)
        )


def test_start_that_is_no_time_is_refused():
    with pytest.raises(Misconfigured, match="--start"):
        Inputs(Article, NEWS, ExternalTopics(start="yesterday"), Mappings())


def test_misspelt_input_is_refused_but_one_for_a_file_or_another_worker_is_not():
    outside, given = ExternalTopics(samples_from=("cms",)), InputMapping(where="live")
    with pytest.raises(Misconfigured, match="'csm'"):
        check_mappings(outside, Mappings(inputs={"csm": given}))
    assert check_mappings(outside, Mappings(inputs={"export.csv": given})) == []
    (warning,) = check_mappings(outside, Mappings(inputs={"samples:cms": given, "wire": given}))
    assert "'wire'" in warning


def test_worker_refuses_a_mapping_that_no_topic_would_use():
    done = streambayes(
        "run", "--kafka", closed_port(), "--redis", f"redis://{closed_port()}", "--map", "text=body"
    )
    assert (done.returncode, "--samples-from" in done.stderr) == (1, True)


def test_dump_of_the_topic_is_learned_from_a_file_with_the_same_settings(tmp_path):
    events = [edit(1, "sport", "goal"), edit(2, "law", "vote"), edit(3, "law", "court"), deletion(3)]
    (dump := tmp_path / "cms.jsonl").write_text(
        "\n".join(map(json.dumps, [*events, edit(4, "x", "x", status="draft")]))
    )
    (table := tmp_path / "old.csv").write_text("Desk,Story\narts,film\n")
    config = settings(tmp_path, "cms", "cms")
    own = f"source = ''\n[inputs.'{table}'.map]\nclass = 'Desk'\ntext = 'Story'\n"
    config.write_text(config.read_text() + own)

    done = streambayes("learn", dump, table, "--config", config, "--model-file", model := tmp_path / "model")
    assert done.returncode == 0, done.stderr
    status = json.loads(streambayes("status", "--json", "--model-file", model).stdout)
    assert status["classes"] == {"sport": 1, "law": 1, "arts": 1}


def test_settings_in_the_manual_split_one_topic_into_samples_and_articles(tmp_path):
    manual = (Path(__file__).parents[3] / "docs" / "records.md").read_text("utf-8")
    event, toml = (re.search(f"```{kind}\n(.*?)```", manual, re.DOTALL)[1] for kind in ("json", "toml"))
    (path := tmp_path / "news.toml").write_text(toml)
    config = Config({}, path)
    answered = json.loads(event.replace('"editor"', '"streambayes"'))
    events = [json.loads(event), edit(2, None, "unfiled"), answered, deletion(3)]

    def ids(kind):
        decoder = Inputs(kind, config[Services], config[ExternalTopics], config[Mappings]).decoders[
            "cms.articles"
        ]
        batch = decoder.decode(RecordBatch.of(json.dumps(event).encode() for event in events))
        return dict(zip(batch.positions, [record.id for record in batch.all_good()], strict=True))

    assert ids(Statement) == {0: 8812, 3: 3}
    assert ids(Article) == {1: 2}
