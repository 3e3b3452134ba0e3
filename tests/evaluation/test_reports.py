"""The terminal report and the page."""

import os
import pty
import subprocess
import unicodedata
from contextlib import suppress

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.evaluation.running import evaluate, run, topics
from tests.services.workers import COMMAND

MARKUP = ["<script>alert(1)</script>", '"><img src=x onerror=alert(1)>', "[bold]x[/] :smile:", "{{ 7 * 7 }}"]
CONTROLS = {"\x1b]0;title\x07": r"\x1b]0;title\x07", "a\nb\u202e\x9bc": r"a\nb\u202e\x9bc"}


def columns(line):
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in line)


def page_of(path, *options):
    out = path.with_name("out.html")
    return evaluate(path, "--report", out, *options), LexborHTMLParser(out.read_text("utf-8"))


def test_tables_line_up_with_chinese_and_long_names_and_show_the_figures(write):
    path = write(topics(300, ["体育", "law", "国际财经新闻" * 9]))
    report, printed = evaluate(path), run(path).stdout
    classes, matrix, coverage, _, summary, _ = (block.splitlines() for block in printed.split("\n\n"))
    for table in classes, matrix, coverage, summary:
        assert len({columns(line) for line in table}) == 1
        assert columns(table[0]) <= 80
    sport = report["classes"]["体育"]
    shares = [f"{sport[figure]:.1%}" for figure in ("precision", "recall", "f1")]
    assert classes[2].split() == ["体育", str(sport["samples"]), *shares]
    counts = [[int(cell.replace(".", "0")) for cell in line.split()[2:-1]] for line in matrix[1:]]
    assert counts == report["confusion"]["matrix"]
    assert summary[1].split() == ["Accuracy", f"{report['accuracy']:.1%}"]


@pytest.mark.parametrize("others", [0, 20], ids=["matrix", "commonest mistakes"])
def test_names_stay_text_in_a_terminal(write, others):
    path = write(topics(600, [*MARKUP, *CONTROLS, *map(str, range(others))]), "a\x1b[2J.jsonl")
    printed = run(path, color=True).stdout.replace("\x1b[1m", "").replace("\x1b[0m", "")
    assert all(line.isprintable() for line in printed.split("\n"))
    assert all(name in printed for name in [*MARKUP, *CONTROLS.values(), r"a\x1b[2J.jsonl"])


def test_names_stay_text_in_the_page_which_fetches_nothing(write):
    _, page = page_of(write(topics(300, [*MARKUP, *CONTROLS, "体育"]), "<img src=x>.jsonl"))
    assert not page.css("script, img, link, [src], [href], [onerror]")
    names = {*MARKUP, *CONTROLS.values(), "体育"}
    assert {cell.text() for cell in page.css(".heat [scope=row]")} == names
    assert {cell.attributes["title"] for cell in page.css(".heat [scope=row]")} == names
    assert page.css_first("h1 bdi").text().endswith("<img src=x>.jsonl")


def test_a_file_name_that_is_not_utf8_is_still_reported(write):
    report, page = page_of(write(topics(30), os.fsdecode(b"caf\xe9.jsonl")))
    assert report["file"].endswith("caf�.jsonl")
    assert "caf�.jsonl" in page.css_first("title").text()


def heat_rows(page):
    rows = page.css_first(".heat").css("tr")[1:]
    return {row.css_first("th").text(): [int(cell.text() or 0) for cell in row.css("td")] for row in rows}


def test_the_heat_map_holds_the_confusion_matrix(write):
    report, page = page_of(write(topics(300)), "--min-probability", 0.5)
    confusion = report["confusion"]
    expected = zip(confusion["classes"], confusion["matrix"], confusion["abstained"], strict=True)
    assert heat_rows(page) == {name: [*counts, abstained] for name, counts, abstained in expected}


def test_a_heat_map_of_many_classes_shows_the_largest_and_loses_none_of_their_samples(write):
    report, page = page_of(write(topics(2_000, [f"c{number}" for number in range(110)])))
    sizes = {name: figures["samples"] for name, figures in report["classes"].items()}
    rows = heat_rows(page)
    assert {name: sum(counts) for name, counts in rows.items()}.items() <= sizes.items()
    assert sorted(sizes[name] for name in rows) == sorted(sizes.values())[-60:]
    assert len(page.css(".bar")) == 3 * 110


@pytest.mark.parametrize(
    "method", [["--holdout", 0.5], ["--folds", 2], ["--by-time"], ["--test-then-train"]], ids=str
)
@pytest.mark.parametrize("size", [2, 150])
def test_every_mark_of_every_chart_is_inside_its_axes(write, method, size):
    records = topics(size // 2, ["a"]) + topics(size // 2, ["x", "b"], seed=1)
    report, page = page_of(write(records), *method, "--algorithm", "weighted,complement")
    curve, reliability, _ = page.css("svg")
    for chart, key in (curve, "learning_curve"), (reliability, "reliability"):
        marks = [len(line.css("circle")) for line in chart.css("g")]
        assert marks == [len(figures[key]) for figures in report["algorithms"]]
    for mark in page.css("circle"):
        assert 54 <= float(mark.attributes["cx"]) <= 340
        assert 12 <= float(mark.attributes["cy"]) <= 212


def test_long_work_shows_a_bar_on_a_terminal_and_keeps_it_out_of_the_report(write):
    screen, terminal = pty.openpty()
    arguments = [*COMMAND, "evaluate", write(topics(1_000)), "--test-then-train", "--json"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(screen, 4096):
                shown += chunk
        os.close(screen)
        assert process.stdout.read().startswith(b'{"algorithm":"weighted"')
    assert b"weighted" in shown
    assert b"100%" in shown
