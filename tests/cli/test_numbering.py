"""Files whose ids only happen to be the same, and corrections that must not be taken for those."""

import os
import random

import pytest

from tests.commands import Commands, jsonl, on_file, on_live

WORDS = [f"word{number}" for number in range(500)]
CONTENTS = {
    "texts": lambda draw: {"text": " ".join(draw.sample(WORDS, 8))},
    "chinese": lambda draw: {"text": "".join(chr(0x4E00 + draw.randrange(500)) for _ in range(15))},
    "template": lambda draw: {"text": f"Your order {draw.randrange(10**6)} has left our warehouse"},
    "table": lambda draw: {"features": {f"q{n}": "yes" if draw.random() < 0.1 else "no" for n in range(30)}},
}


def numbered(seed, count=30, content="texts"):
    draw = random.Random(seed)
    return [{"id": n, "class": "ab"[n % 2], **CONTENTS[content](draw)} for n in range(1, count + 1)]


@pytest.fixture
def cli(tmp_path):
    return on_file(tmp_path / "m.model")


@pytest.mark.parametrize("content", CONTENTS)
@pytest.mark.parametrize(("name", "time"), [("feb.jsonl", 2e9), ("feb.jsonl", 1e9), ("jan.jsonl", 2e9)])
def test_a_file_that_numbers_its_rows_anew_changes_nothing(cli, tmp_path, content, name, time):
    cli.learn(jsonl(tmp_path / "jan.jsonl", numbered(1, content=content)))
    before = (tmp_path / "m.model").read_bytes()
    os.utime(second := jsonl(tmp_path / name, numbered(2, content=content)), (time, time))
    assert "unrelated sample from jan.jsonl" in cli.fails("learn", second)
    assert (tmp_path / "m.model").read_bytes() == before
    assert cli.learn(second, "--map", "id=") == {"learned": 30}


@pytest.mark.parametrize("joined", [False, True])
def test_the_clash_is_seen_within_one_run_and_within_one_file(cli, tmp_path, joined):
    months = [numbered(1, 2), numbered(2, 2)]
    parts = [months[0] + months[1]] if joined else months
    files = [jsonl(tmp_path / f"{at}.jsonl", rows) for at, rows in enumerate(parts)]
    assert "--map id=" in cli.fails("learn", *files)
    assert "--map id=" in Commands().fails("evaluate", *files)
    assert not (tmp_path / "m.model").exists()
    assert cli.learn(*files, "--rewrite") == {"learned": 2, "corrected": 2}


def test_agreeing_with_one_source_does_not_excuse_replacing_another(cli, tmp_path):
    rows = numbered(1, 100)
    cli.learn(jsonl(tmp_path / "a.jsonl", rows[:5]), jsonl(tmp_path / "b.jsonl", rows[5:]))
    assert "from a.jsonl" in cli.fails("learn", jsonl(tmp_path / "c.jsonl", numbered(2, 5) + rows[5:]))


@pytest.mark.parametrize("content", ["texts", "chinese", "template"])
def test_edits_and_new_classes_need_no_option(cli, tmp_path, content):
    rows = numbered(1, content=content)
    cli.learn(jsonl(tmp_path / "jan.jsonl", rows))
    edited = [{**row, "text": row["text"][1:] + " updated"} for row in rows]
    assert cli.learn(jsonl(tmp_path / "edits.jsonl", edited)) == {"corrected": 30}
    relabelled = [{**row, "class": "c"} for row in edited]
    assert cli.learn(jsonl(tmp_path / "classes.jsonl", relabelled)) == {"corrected": 30}


def test_a_table_with_one_cell_fixed_in_each_row_needs_no_option(cli, tmp_path):
    rows = [{"id": n, "class": "ab"[n % 2], "features": {"x": n, "y": 2 * n, "z": 0}} for n in range(1, 6)]
    cli.learn(jsonl(tmp_path / "jan.jsonl", rows))
    for changes, outcome in [({"y": 99, "z": 1}, cli.fails), ({"z": 1}, cli.run)]:
        fixed = [{**row, "features": row["features"] | changes} for row in rows]
        outcome("learn", jsonl(tmp_path / "fixed.jsonl", fixed))
    assert cli.learn(tmp_path / "fixed.jsonl") == {"repeated": 5}


def test_new_content_is_taken_for_one_id_or_among_rows_that_agree_and_then_stands(cli, tmp_path):
    rows, others = numbered(1), numbered(2)
    os.utime(archive := jsonl(tmp_path / "archive.jsonl", rows), (1e9, 1e9))
    cli.learn(archive)
    for row in others[:2]:
        assert cli.learn(jsonl(tmp_path / "fix.jsonl", [row])) == {"corrected": 1}
    assert cli.learn(archive) == {"repeated": 28, "stale": 2}
    assert cli.learn(jsonl(tmp_path / "new.jsonl", others[:6] + rows[6:])) == {"repeated": 26, "corrected": 4}


def test_a_live_model_is_sent_none_of_the_rows_that_clash(live, tmp_path):
    live.start("learner")
    cli = on_live(live)
    jan, feb = jsonl(tmp_path / "jan.jsonl", numbered(1)), jsonl(tmp_path / "feb.jsonl", numbered(2))
    assert f"Only the rows before {feb}:1 were sent." in cli.fails("learn", jan, feb)
    assert "Nothing was sent." in cli.fails("learn", feb)
    assert cli.learn(jan) == {"repeated": 30}
    assert cli.learn(feb, "--rewrite") == {"corrected": 30}
