import pytest

from tests.commands import Commands
from tests.docs import Examples
from tests.live import BASE

NEWS = [
    {"class": "Sport", "text": "the goal the goal the match", "tags": ["World Cup"]},
    {"class": "Sport", "text": "the goal the vote"},
    {"class": "politics", "text": "the vote the vote the law"},
]


def test_it_counts_samples_classes_and_vocabulary(trained, tmp_path):
    cli = trained(NEWS)
    status = cli.status()
    assert (status["samples"], status["classes"]) == (3, {"Sport": 2, "politics": 1})
    assert (status["vocabulary"], status["counters"], status["waiting_for"]) == (6, 8, None)
    assert status["file_bytes"] == (tmp_path / "m.model").stat().st_size
    by_variable = Commands().run("status", env={"STREAMBAYES_MODEL_FILE": str(tmp_path / "m.model")})
    assert "vocabulary   6 features, 8 counters\n" in by_variable.stdout


def test_a_model_of_one_class_says_what_it_waits_for(trained):
    assert "waiting for  samples of two classes; the model has 1" in trained(BASE[:1]).run("status").stdout


def test_a_class_lists_its_telling_features_and_not_the_common_ones(trained):
    cli = trained(NEWS, "--algorithm", "multinomial")
    first, *rest = cli.status("--class", "sport")["telling"]
    assert first == {"feature": "goal", "class": "Sport", "count": 3, "probability": 3 / 11, "share": 1}
    assert {row["feature"] for row in rest} == {"match", "tag:world cup"}
    assert len(cli.status("--class", "sport", "--limit", 1)["telling"]) == 1
    assert "did you mean 'sport'?" in cli.fails("status", "--class", "sprot")


def test_a_feature_lists_its_counts_by_class(trained):
    cli = trained(NEWS, "--algorithm", "bernoulli")
    rows = cli.status("--feature", "VOTE")["counts"]
    assert {row["class"]: (row["count"], row["probability"]) for row in rows} == {
        "Sport": (1, 0.5),
        "politics": (1, 1),
    }
    assert "tag:world cup  Sport" in cli.run("status", "--feature", "World Cup").stdout
    assert "no word, tag or attribute 'zzqx'" in cli.fails("status", "--feature", "zzqx")


def test_a_feature_of_a_bags_model_lists_its_bags(trained):
    together = [{"class": "sport", "tags": ["messi", "football"]}] * 6
    apart = [{"class": "sport", "tags": ["football"]}] * 2 + [{"class": "law", "tags": ["court"]}]
    cli = trained(together + apart, "--algorithm", "bags")
    assert cli.status("--feature", "Messi")["bags"] == [
        {"features": ["tag:football", "tag:messi"], "support": 6, "confidence": 0.75}
    ]
    assert "tag:football, tag:messi        6        0.75" in cli.run("status", "--feature", "messi").stdout


def test_measurements_are_shown_in_their_unit_and_a_coarse_column_is_named(trained):
    rows = [{"class": c, "features": {"w=x": w, "tiny": t}} for c, w, t in [("a", 1.5, 1e-4), ("b", 7, 3e-4)]]
    cli = trained(rows, "--derive-precision", "never")
    assert [row["feature"] for row in cli.status("--feature", "w=x")["counts"]] == [
        "number:w=x=1.5",
        "number:w=x=7",
    ]
    assert cli.status()["coarse_attributes"] == {"tiny": 0.01}
    assert "tiny at precision 0.01" in cli.run("status").stdout


def test_no_finer_precision_is_advised_where_the_model_would_fit_one_itself(trained):
    cli = trained([{"class": c, "features": {"w": w, "constant": 1.0}} for c, w in [("a", 1.5), ("b", 7)]])
    assert "--attribute-precision" not in cli.run("status").stdout


def test_a_terminal_obeys_nothing_in_a_name(trained):
    name = "\x1b[31mred\nline"
    cli = trained([{"class": name, "tags": [name]}, BASE[1]])
    for arguments in (), ("--class", name):
        shown = cli.run("status", *arguments, color=True).stdout
        assert r"\x1b[31mred\nline" in shown
        assert "\x1b" not in shown


@pytest.mark.long
def test_the_page_on_the_commands_shows_what_they_print(tmp_path):
    Examples(tmp_path).run_page("files.md")
