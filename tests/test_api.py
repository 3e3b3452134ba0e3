import copy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal

import msgspec
import numpy as np
import pytest

import streambayes
from streambayes import BadRecord, Classifier, Misconfigured, StreambayesError
from streambayes.learning.local_model import LocalModel
from tests.admin.helpers import samples as made_up
from tests.commands import jsonl, mail_like, on_file
from tests.live import BASE


@pytest.fixture
def base():
    model = Classifier()
    model.learn(BASE)
    return model


def test_importing_the_package_loads_nothing_heavy_and_every_name_resolves():
    check = "import sys, streambayes; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
    assert [getattr(streambayes, name).__name__ for name in streambayes.__all__] == streambayes.__all__
    assert not hasattr(streambayes, "Clasifier")


def test_the_api_and_the_commands_read_each_others_files(tmp_path):
    cli, articles = on_file(path := tmp_path / "m.model"), mail_like(9, 2)
    model = Classifier("weighted", name="mail", word_pairs=True)
    model.learn(mail_like(40, 1))
    model.save(path)
    file = jsonl(tmp_path / "a.jsonl", articles)
    assert cli.classify(file) == msgspec.to_builtins(model.classify_many(articles))
    cli.learn(file)
    loaded = Classifier.load(path, min_probability=0.9)
    assert (loaded.name, loaded.algorithm, sum(loaded.classes.values())) == ("mail", "weighted", 49)
    assert cli.classify(file, "--min-probability", 0.9) == msgspec.to_builtins(loaded.classify_many(articles))


def test_one_by_one_equals_all_at_once_and_the_records_stay_as_they_were():
    samples = mail_like(30, 1)
    untouched = copy.deepcopy(samples)
    each, once = Classifier("multinomial"), Classifier("multinomial")
    for sample in samples:
        each.learn([sample])
    once.learn(iter(samples))
    together = once.classify_many(iter(samples))
    assert [each.classify(sample).probabilities for sample in samples] == [r.probabilities for r in together]
    assert samples == untouched


def test_samples_without_an_id_always_count_even_after_a_reload(tmp_path):
    model, sample = Classifier(), {"class": "a", "text": "x"}
    model.learn([sample, sample])
    model.save(tmp_path / "m")
    loaded = Classifier.load(tmp_path / "m")
    assert (loaded.learn([sample]), loaded.classes) == ({"learned": 1}, {"a": 3})


def test_ids_correct_and_forget(base):
    old = {"id": "s", "class": "old", "time": datetime(2001, 1, 1, tzinfo=UTC)}
    outcomes = base.learn([BASE[0], {"id": "s", "class": "games"}, old, {"id": "p", "forget": True}])
    assert outcomes == {"repeated": 1, "corrected": 1, "stale": 1, "forgotten": 1}
    assert base.classes == {"games": 1}
    with pytest.raises(StreambayesError, match="two classes"):
        base.classify("goal")


def test_explain_names_the_deciding_features(base):
    assert [(c.feature, c.contribution > 0) for c in base.explain("goal goal vote")] == [
        ("goal", True),
        ("vote", False),
    ]
    assert (
        base.explain("goal goal vote", most=1)
        == base.classify("goal goal vote", explain=True).explanation[:1]
    )


def test_numpy_values_are_read_as_python_ones():
    plain = [
        {"id": n, "class": n % 2, "weight": 2, "tags": ["a"], "features": {"x": n / 2, "y": n, "z": n > 2}}
        for n in range(6)
    ]
    typed = [
        {
            "id": np.int64(n),
            "class": np.uint8(n % 2),
            "weight": Decimal(2),
            "tags": np.array(["a"]),
            "features": {np.str_("x"): np.float32(n / 2), "y": np.float64(n), "z": np.bool_(n > 2)},
            "not a field": object(),
        }
        for n in range(6)
    ]
    one, other = Classifier("mixed"), Classifier("mixed", alpha=np.float64(1))
    one.learn(plain)
    assert other.learn(typed) == {"learned": 6}
    assert [(r.id, r.probabilities) for r in one.classify_many(plain)] == [
        (r.id, r.probabilities) for r in other.classify_many(typed, top=np.int64(3))
    ]


def test_narrow_measurements_do_not_collapse():
    model = Classifier("mixed")
    model.learn({"class": n // 5, "features": {"x": n * 1e-5}} for n in range(10))
    assert [model.classify({"features": {"x": x}}).class_ for x in (1e-5, 8e-5)] == ["0", "1"]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"text": "a\ud800"}, "lone surrogate"),
        ({"tags": ["\udc80"]}, "lone surrogate"),
        ({"features": {"\ud800": "x"}}, "lone surrogate"),
        ({"features": {"x": float("nan")}}, "'x' is (NaN|nan)"),
        ({"features": {"x": np.float32("inf")}}, "'x' is (NaN or )?inf"),
        ({"features": {"x": 1j}}, "holds a complex"),
        ({"features": {"x": 10**30}}, "cannot be read"),
        ({"features": {"x": [1]}}, "features"),
        ({"features": [1.0, 2.0]}, "features"),
        ({"text": float("nan")}, "text"),
        ({"text": b"goal"}, "text"),
        ({"tags": "goal"}, "tags"),
        ({"text": "x" * 5_000_000}, "the limit"),
        (None, "not NoneType"),
    ],
)
@pytest.mark.parametrize("algorithm", ["weighted", "mixed"])
def test_a_bad_record_is_named_with_its_cause_and_the_rest_are_learned(algorithm, record, cause):
    model = Classifier(algorithm)
    with pytest.raises(BadRecord, match=f"sample 1: .*{cause}.*the other 2 took effect"):
        model.learn([BASE[0], record and {"class": "a", **record}, BASE[1]])
    assert model.classes == {"politics": 1, "sport": 1}
    with pytest.raises(BadRecord, match=f"article 1: .*{cause}"):
        model.classify_many(["goal", record])


def test_on_bad_hears_of_each_bad_sample_in_order(base):
    heard = []
    samples = [
        {"class": "a", "text": "?!"},
        {"class": "a", "text": "x", "weight": float("nan")},
        "text",
        BASE[0],
    ]
    assert base.learn(samples, on_bad=lambda at, error: heard.append((at, error.cause))) == {"repeated": 1}
    assert heard == [(0, "no_features"), (1, "invalid_field"), (2, "no_class")]


def test_numbers_need_a_named_algorithm(base):
    with pytest.raises(BadRecord, match="counts or measurements"):
        base.learn([{"class": "a", "features": {"x": 1}}])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algorithm": "naive"}, "choose from weighted"),
        ({"alpa": 1}, "did you mean `alpha`"),
        ({"alpha": float("nan")}, "`alpha` is not valid"),
        ({"word_pairs": "yes"}, "`word_pairs` is not valid"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(Misconfigured, match=message):
        Classifier(**settings)


def test_one_record_is_not_taken_for_many(base):
    with pytest.raises(TypeError, match="put a single one in a list"):
        base.classify_many("goal")
    with pytest.raises(TypeError, match="put a single one in a list"):
        base.learn(BASE[0])
    with pytest.raises(Misconfigured, match="`top` is not valid"):
        base.classify("goal", top=-1)


def test_threads_can_share_a_model(base):
    def work(number):
        base.learn([{"class": "sport", "text": f"goal w{number}"}])
        return base.classify(f"w{number}").class_

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(100))) == {"sport"}
    assert base.classes["sport"] == 101


def test_a_narrow_column_is_not_rounded_away_when_rows_come_one_at_a_time():
    rows = [{"class": "high" if n > 4 else "low", "features": {"dose": n / 5000}} for n in range(10)]
    singly, together = Classifier("mixed"), Classifier("mixed")
    together.learn(rows)
    for row in rows:
        singly.learn([row])
    answers = [[result.probabilities for result in model.classify_many(rows)] for model in (singly, together)]
    assert answers[0] == answers[1]
    assert [result.class_ for result in singly.classify_many(rows)] == [row["class"] for row in rows]


def test_a_taught_mistake_sticks_at_once_and_a_loop_of_single_samples_is_not_fitted_each_time(monkeypatch):
    model, mistake = Classifier(), "sport1 sport2 sport3 sport4 lawsuit"
    model.learn(made_up("a", 600))
    assert model.classify(mistake).class_ == "sport"
    model.learn([{"class": "law", "text": mistake}])
    assert model.classify(mistake).class_ == "law"

    fits = []
    monkeypatch.setattr(LocalModel, "refit", lambda self: fits.append(1))
    for sample in made_up("b", 100):
        model.learn([sample])
        model.classify(mistake)
    assert 1 <= len(fits) <= 3
