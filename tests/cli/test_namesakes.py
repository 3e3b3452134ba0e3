"""Two files of one name, and one file that is learned again."""

import gzip
import os
import shutil

import pytest

from streambayes import Classifier
from tests.commands import on_file, on_live

ROWS = ["a,ok", "b,thanks", "b,hello"]


@pytest.fixture
def cli(tmp_path):
    return on_file(tmp_path / "m.model")


@pytest.fixture
def month(tmp_path):
    def month(name, rows):
        (tmp_path / name).mkdir(exist_ok=True)
        (path := tmp_path / name / "data.csv").write_text("\n".join(["class,text", *rows]))
        return path

    return month


@pytest.mark.parametrize(
    ("first", "second"),
    [(ROWS, ROWS[:2]), (ROWS[:2], ROWS), (ROWS, ["b,ok", "a,bye"]), (ROWS, ["b,ok", *ROWS[1:]])],
)
def test_another_file_of_the_name_is_refused_and_both_ways_out_count_every_row(
    cli, month, tmp_path, first, second
):
    jan, feb = month("jan", first), month("feb", second)
    cli.learn(jan)
    shutil.copy(tmp_path / "m.model", tmp_path / "other")
    assert "--map \"source='march'\"" in cli.fails("learn", feb)
    assert (tmp_path / "m.model").read_bytes() == (tmp_path / "other").read_bytes()
    assert on_file(tmp_path / "other").learn(feb, "--map", "source='feb'") == {"learned": len(second)}
    assert cli.learn(jan, feb) == {"repeated": len(first), "learned": len(second)}
    assert cli.learn(jan, feb) == {"repeated": len(first + second)}
    assert "is not the data.csv" in cli.fails("learn", feb)


def test_files_of_one_name_with_no_equal_row_are_learned_in_any_runs(cli, month):
    files = month("jan", ROWS), month("feb", ["a,bye"])
    assert [cli.learn(file) for file in files] == [{"learned": 3}, {"learned": 1}]
    assert [cli.learn(file) for file in files] == [{"repeated": 3}, {"repeated": 1}]
    assert cli.learn(*reversed(files)) == {"repeated": 4}


def test_a_file_that_is_touched_edited_moved_or_copied_is_the_same_file(cli, month, tmp_path):
    cli.learn(file := month("jan", ROWS))
    os.utime(file)
    assert cli.learn(file) == {"repeated": 3}
    file.unlink()
    assert cli.learn(month("jan", ["b,ok", *ROWS[1:]])) == {"repeated": 2, "corrected": 1}
    file.parent.rename(tmp_path / "moved")
    assert cli.learn(month("moved", ["b,ok", *ROWS[1:], "a,bye"])) == {"repeated": 3, "learned": 1}
    (tmp_path / "data.csv.gz").write_bytes(gzip.compress(b"class,text\na,bye\nb,hello\nb,thanks\nb,ok\n"))
    assert cli.learn(tmp_path / "data.csv.gz") == {"repeated": 4}
    assert cli.learn(month("copy", ["a,bye", "a,new"]), "--rewrite") == {"repeated": 1, "learned": 1}


def test_a_file_that_the_first_release_learned_is_known_again_and_guarded_from_then_on(cli, month, tmp_path):
    model = Classifier()
    model.learn([{"id": "91db59318bec4743033a814013ec91ee-0", "class": "a", "text": "ok", "time": 0}])
    model.save(tmp_path / "m.model")
    assert cli.learn(month("jan", ROWS)) == {"repeated": 1, "learned": 2}
    assert "is not the data.csv" in cli.fails("learn", month("feb", ROWS[:2]))


def test_a_live_model_knows_its_files(live, month):
    live.start("learner")
    cli = on_live(live)
    assert cli.learn(jan := month("jan", ROWS)) == {"learned": 3}
    assert "is not the data.csv" in cli.fails("learn", feb := month("feb", ROWS[:2]))
    assert cli.learn(jan) == {"repeated": 3}
    cli.run("forget", "--source", "data.csv")
    assert cli.learn(month(feb.parent.name, ROWS[:2])) == {"learned": 2}
