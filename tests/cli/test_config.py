import subprocess
import sys

import pytest
from click.testing import CliRunner

from streambayes.cli import main
from streambayes.cli.config import Config
from streambayes.errors import Misconfigured
from streambayes.settings import ExternalTopics, Services, WorkerSettings
from tests.commands import Commands


@pytest.fixture
def toml(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "settings.toml"
        path.write_text(text, encoding)
        return path

    return write


def test_a_flag_beats_a_variable_which_beats_the_file(toml, monkeypatch):
    monkeypatch.setenv("STREAMBAYES_MODEL", "variable")
    monkeypatch.setenv("STREAMBAYES_PARTITIONS", "2")
    path = toml('model = "file"\r\npartitions = 1\r\nlearner-group = "file"\r\n', "utf-8-sig")
    services = Config({"model": "flag"}, path)[Services]
    assert (services.model, services.partitions, services.learner_group) == ("flag", 2, "file")


def test_tables_are_merged_and_variables_take_one_value_a_line(toml, monkeypatch):
    monkeypatch.setenv("STREAMBAYES_KAFKA_PROPERTY", "sasl.username=ann\nlinger.ms=1")
    monkeypatch.setenv("STREAMBAYES_SAMPLES_FROM", "one\ntwo")
    config = Config({"kafka_property": ["linger.ms=2"]}, toml("[kafka_property]\nsocket.timeout.ms = 9"))
    assert config[Services].kafka_property == {
        "socket.timeout.ms": "9",
        "sasl.username": "ann",
        "linger.ms": "2",
    }
    assert config[ExternalTopics].samples_from == ("one", "two")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('modle = "x"', "`modle` in .* is not a setting; did you mean model"),
        ('role = "teacher"', "choose from learner, classifier, both"),
        ("partitions = 0", "`partitions` in .* is not valid: give a whole number >= 1"),
        ('alpha = "much"', "is not valid: give a number$"),
        ('model = "a{b}"', "`model` in .* is not valid: a name is up to 200"),
        ("model = ", "as TOML"),
    ],
)
def test_a_wrong_setting_is_named(toml, text, message):
    with pytest.raises(Misconfigured, match=message):
        Config({}, toml(text))


def test_an_unknown_variable_is_an_error_unless_kubernetes_set_it(monkeypatch):
    monkeypatch.setenv("STREAMBAYES_REDIS_SERVICE_HOST", "10.0.0.1")
    monkeypatch.setenv("STREAMBAYES_METRICS_PORT", "tcp://10.0.0.1:9464")
    assert Config({}, None)[WorkerSettings].metrics_port == 9464
    monkeypatch.setenv("STREAMBAYES_KAFAK", "x")
    with pytest.raises(Misconfigured, match="did you mean kafka"):
        Config({}, None)


@pytest.mark.parametrize("name", main.list_commands(None))
def test_every_option_has_help(name):
    assert CliRunner().invoke(main, [name, "--help"]).exit_code == 0
    options = [each for each in main.get_command(None, name).params if each.param_type_name == "option"]
    assert [option.name for option in options if not option.help] == []


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "streambayes", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert imported.isdisjoint({"numpy", "numba", "scipy", "redis", "confluent_kafka", "rich"})


def test_help_sorts_the_settings_under_headings():
    shown = Commands().run("evaluate", "--help").stdout
    marks = ["Options:", "--folds", "--config", "What a sample adds to the counters:", "--word-pairs"]
    places = [
        shown.index(mark)
        for mark in [
            *marks,
            "How files are read:",
            "--encoding",
            "Only for `mixed`",
            "--precision NUMBER",
            "Only for `bags`",
            "--min-support",
            "Only for `fisher`",
            "--spam-class",
        ]
    ]
    assert places == sorted(places)


@pytest.mark.parametrize("name", main.list_commands(None))
def test_a_flag_that_takes_one_value_cannot_be_repeated(name):
    for option in main.get_command(None, name).params:
        if option.param_type_name == "option" and not option.multiple:
            first, second = option.opts[0], (option.secondary_opts or option.opts)[0]
            words = [first, second] if option.is_flag else [first, "1", f"{second}=2"]
            # With --help, a command that let them pass would not run.
            assert "can be given only once" in Commands().run(name, "--help", *words, code=2).stderr


def test_a_name_in_a_table_cannot_be_given_two_values():
    assert "`class` two values" in Commands().fails("evaluate", "a.csv", "--map=class=a", "--map=class=b")


def test_a_mistyped_command_is_told_the_nearest():
    assert "Did you mean 'classify'?" in Commands().run("clasify", code=2).stderr
