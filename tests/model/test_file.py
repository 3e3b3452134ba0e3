import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import msgpack
import pytest

from streambayes.errors import Misconfigured
from streambayes.learning.local_file import load_local, load_model, save_model
from streambayes.learning.local_model import LocalModel
from streambayes.learning.operations import Forget, Learn, Merge
from streambayes.learning.rules import Outcome
from streambayes.model.file.format import Header, reading, writing
from streambayes.model.metadata import Horizons, Window
from streambayes.model.samples import Body, Sample
from streambayes.model.settings import ALGORITHMS, Counting, ModelOverrides, Settings
from streambayes.offsets import Partition
from streambayes.records.times import now_ms
from streambayes.records.types import Document

FORMAT_1 = Path(__file__).with_name("format_1.model")
TEXTS = [
    ("Spam", "cheap pills now " * 50),
    ("ham", "lunch at noon 午饭"),
    ("ham", "notes now"),
    ("Spam", "win now"),
]
QUESTIONS = [Document(text="cheap lunch now"), Document(text="午饭 notes")]


def small(algorithm=None):
    model = LocalModel(Settings(Counting(algorithm=algorithm)))
    model.learn([Learn(str(n), 5, Sample(text=t, spelling=c, weight=1500)) for n, (c, t) in enumerate(TEXTS)])
    model.learn([Forget("gone", 9), Merge("junk", 7, "Spam")])
    model.refit()
    return model


def answers(model):
    return model.classify(QUESTIONS).results([1, 2], "m", 0)


@pytest.fixture
def path(tmp_path):
    save_model(tmp_path / "m.model", small())
    return tmp_path / "m.model"


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_loaded_model_gives_the_same_answers_under_the_same_version(algorithm, path):
    model = small(algorithm)
    save_model(path, model)
    (frozen, _), (local, _) = load_model(path, ModelOverrides()), load_local(path, ModelOverrides())
    assert answers(frozen) == answers(local) == answers(model)
    assert (local.entries, local.aliases) == (model.entries, model.aliases)


def test_classifying_reads_no_sample(path, monkeypatch):
    monkeypatch.delattr(Body, "sample")
    model, _ = load_model(path, ModelOverrides())
    asked = [Document(text="lunch notes"), Document(text="cheap pills")]
    assert [result.class_ for result in model.classify(asked).results([1, 2], "m", 0)] == ["ham", "Spam"]


def test_an_export_keeps_its_window_and_cursors_through_more_learning(path):
    model, at = small(), Partition("m.samples", 3)
    model.horizons = Horizons((4, "z"), (3, "y"))
    kept = {
        "name": "m",
        "window": Window(9),
        "cursors": {at: 2**60},
        "starts": {at: 1},
        "topic_ids": {"t": "x"},
    }
    save_model(path, model, Header(settings=model.settings, token="", **kept))
    model, header = load_local(path, ModelOverrides())
    sample = Sample(text="late", spelling="ham", weight=1000)
    outcomes = model.learn([Learn("old", 3, sample), Learn("gone", 8, sample), Learn("new", 8, sample)])
    assert outcomes == [Outcome.STALE, Outcome.STALE, Outcome.LEARNED]
    save_model(path, model, header)
    with reading(path) as file:
        assert {name: getattr(file.header, name) for name in kept} == kept


def test_future_times_in_a_file_of_format_1_no_longer_outrank_what_is_said_now():
    """The release exported it, of the statements in faults/format_1_future.json."""
    model, _ = load_local(FORMAT_1.with_stem("format_1_future"), ModelOverrides())
    now, sample = now_ms() + 1, Sample(text="new", spelling="law", weight=1000)
    operations = [
        Learn("new", now, sample),
        Learn("f1", now, sample),
        Forget("last", now),
        Merge("games", now, None),
    ]
    assert model.learn(operations) == [Outcome.LEARNED, Outcome.CORRECTED, Outcome.FORGOTTEN, Outcome.MERGED]


def test_a_file_of_format_1_still_opens():
    model, _ = load_local(FORMAT_1, ModelOverrides())
    assert model.counts.spellings == {"Spam": 2, "ham": 2}
    assert [entry.body and entry.body.sample().text for entry in model.entries.values()] == [
        *(text for _, text in TEXTS),
        None,
    ]
    assert model.aliases == {"junk": (7, "Spam")}
    assert [r.probabilities for r in answers(model)] == [
        pytest.approx(r.probabilities) for r in answers(small())
    ]
    model.learn([Forget(id_, 9) for id_ in model.entries])
    assert len(model.counts) == 0


def test_any_messagepack_reader_can_read_it(path):
    with path.open("rb") as file:
        values = list(msgpack.Unpacker(file))
    assert values[0] == ["streambayes model", 2]
    assert list(dict(values[1:])) == ["header", "counters", "entries", "end"]


def test_every_cut_and_every_flipped_byte_is_noticed(path):
    whole = path.read_bytes()
    for at in range(1, len(whole)):
        path.write_bytes(whole[:at])
        with pytest.raises(Misconfigured, match="cut short"):
            load_model(path, ModelOverrides())
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(
            Misconfigured,
            match={19: "in format 3"}.get(at, "is damaged" if at > 18 else "not a streambayes model"),
        ):
            load_model(path, ModelOverrides())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"class,text\n", "not a streambayes model file"),
        (pickle.dumps({"a": 1}), "not a streambayes model file"),
        (
            msgpack.packb(["streambayes model", 300]) + b"anything",
            "in format 300, .* up to format 2: upgrade",
        ),
    ],
)
def test_other_files_are_refused_by_name(path, content, message):
    path.write_bytes(content)
    with pytest.raises(Misconfigured, match=message):
        load_model(path, ModelOverrides())


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path):
    before = path.read_bytes()
    with pytest.raises(Misconfigured, match="No space left"), writing(path) as file:
        file.header(Header(settings=Settings(), token="t"))
        raise OSError(28, os.strerror(28))
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_a_killed_write_leaves_the_old_file_and_nothing_else(path):
    before = path.read_bytes()
    program = (
        "import os, pathlib, signal, sys; from streambayes.model.file.format import writing\n"
        "with writing(pathlib.Path(sys.argv[1])): os.kill(os.getpid(), signal.SIGKILL)"
    )
    assert subprocess.run([sys.executable, "-c", program, path], check=False).returncode == -signal.SIGKILL
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_saving_keeps_a_link_and_the_permissions(path):
    path.chmod(0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    save_model(link, small("bernoulli"))
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert load_model(path, ModelOverrides())[0].settings.counting.name == "bernoulli"


def test_a_file_of_another_kind_is_never_replaced(tmp_path):
    path = tmp_path / "news.csv"
    path.write_text("class,text\n")
    with pytest.raises(Misconfigured, match="is not a model file"):
        save_model(path, small())
    assert path.read_text() == "class,text\n"
