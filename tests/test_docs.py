"""The README and the pages under docs/, against the product. Other pages' examples run with their own areas' tests."""

import math
import os
import re
import shlex
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from urllib.parse import unquote, urlsplit

import click
import pytest
from markdown_it import MarkdownIt
from markdown_it.token import Token

from streambayes import Classifier
from streambayes.cli import main
from streambayes.model.settings import ALGORITHMS
from tests.docs import DOCS, Examples, blocks
from tests.live import Live
from tests.services.needs import require

ROOT = DOCS.parent
README = ROOT / "README.md"
COMMANDS = {name: main.get_command(None, name) for name in main.list_commands(None)}
FLAGS = {
    flag
    for command in COMMANDS.values()
    for option in command.params
    for flag in option.opts + option.secondary_opts
} | {"--help", "--version"}

PAGES = [README, ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md")), *sorted(ROOT.glob("benchmarks/**/*.md"))]

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def tokens(page: Path) -> Iterator[Token]:
    for token in MarkdownIt().enable("table").parse(page.read_text("utf-8")):
        yield token
        yield from token.children or ()


def anchors(page: Path) -> set[str]:
    """As GitHub makes them of the headings."""
    found = list(tokens(page))
    headings = (found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> Iterator[str]:
    for token in tokens(page):
        link = str(token.attrs.get("href") or token.attrs.get("src") or "")
        url = urlsplit(link)
        if link and not url.scheme:
            target = page.parent / unquote(url.path) if url.path else page
            if not target.exists() or (url.fragment and unquote(url.fragment) not in anchors(target)):
                yield link


def command_lines(page: Path) -> Iterator[tuple[list[str], bool]]:
    """The arguments of each `streambayes` line, and whether it is meant to be whole, as those in blocks are."""
    for token in tokens(page):
        whole = token.type in ("fence", "code_block")
        if token.type == "code_inline" or (whole and not token.info.startswith(("python", "mermaid"))):
            shown = token.content.replace("\\\n", " ")
            for line in re.findall(r"(?:^|[$|] |exec \w+ )streambayes(?::[\d.]+)? (.*)", shown, re.M):
                words = shlex.shlex(re.sub(r" 2>", " >", line), posix=True, punctuation_chars=True)
                words.whitespace_split = True
                yield list(takewhile(lambda word: word.strip("<>|&;"), words)), whole
            if not whole and shown.partition(" ")[0] in COMMANDS:
                yield shlex.split(shown), whole


def wrong_commands(page: Path) -> Iterator[str]:
    for (name, *arguments), whole in command_lines(page):
        try:
            if name not in COMMANDS:
                if name != "COMMAND" and name not in FLAGS:
                    yield f"no command {name}"
            elif whole:
                COMMANDS[name].make_context(name, arguments)
            else:  # running text leaves out values and files
                COMMANDS[name].make_parser(click.Context(COMMANDS[name])).parse_args([*arguments, "VALUE"])
        except click.UsageError as error:
            yield f"{name}: {error.format_message()}"
    for token in tokens(page):
        if token.type == "code_inline" and token.content.startswith("--"):
            yield from (
                f"no flag {flag}" for flag in re.findall(r"--[\w-]+", token.content) if flag not in FLAGS
            )


@each_page
def test_every_relative_link_and_anchor_resolves(page):
    assert list(broken_links(page)) == []


@each_page
def test_every_command_line_and_flag_parses(page):
    assert list(wrong_commands(page)) == []


def test_those_checks_find_what_is_wrong(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# One `heading`\n\n[a](#one-heading) [b](page.md#two) ![c](gone.svg) `--top 1` `--tops` `drop --now`\n\n"
        "`streambayes lern`\n\n"
        "```console\n$ cat a | streambayes learn - \\\n  --folds 2 > out\n$ streambayes export\n```\n"
    )
    assert list(broken_links(page)) == ["page.md#two", "gone.svg"]
    expected = ["--now", "lern", "--folds", "FILE", "--tops"]
    assert all(word in fault for word, fault in zip(expected, wrong_commands(page), strict=True))


def test_the_readme_learns_and_classifies_a_file(tmp_path):
    assert Examples(tmp_path).run_page(README, "Your own data") == 2


def test_the_readme_runs_a_live_model(kafka, redis_url, tmp_path):
    """Shell functions note the worker's id, keep it from holding our pipe open, and name the test's Redis."""
    require(shutil.which("redis-cli") is not None, "needs redis-cli")
    (tmp_path / "rc").write_text(
        'streambayes() { if [ "$1" = run ]; then echo $BASHPID > worker.pid; exec streambayes "$@" >&2; fi\n'
        '  command streambayes "$@"; }\n'
        'redis-cli() { command redis-cli -u "$STREAMBAYES_REDIS" "$@"; }\n'
    )
    env = {"STREAMBAYES_KAFKA": kafka, "STREAMBAYES_REDIS": redis_url, "STREAMBAYES_METRICS_PORT": "0"}
    try:
        assert (
            Examples(tmp_path, env | {"BASH_ENV": str(tmp_path / "rc")}).run_page(README, "A live model") == 2
        )
        result = Live(kafka, redis_url, "news").ask({"tags": ["football"]})
        assert result["class"] == "sport"
    finally:
        with suppress(FileNotFoundError, ProcessLookupError):
            os.kill(int((tmp_path / "worker.pid").read_text()), signal.SIGKILL)


def test_the_architecture_pages_algorithm_works_once_it_is_registered(monkeypatch):
    (block,) = (block for block in blocks("architecture.md") if block.heading == "Adding an algorithm")
    module = ModuleType("voting")
    exec(block.code, vars(module))
    monkeypatch.setitem(sys.modules, "voting", module)
    monkeypatch.setitem(ALGORITHMS, "voting", "voting:Voting")

    model = Classifier("voting")
    texts = ("a", "goal goal match"), ("a", "match"), ("b", "vote match")
    model.learn({"class": class_, "text": text} for class_, text in texts)
    odds = 3 / 2 * math.exp((1 + 2 / 3) - 1 / 3)  # the priors, and the votes of "goal" and "match"
    assert model.classify("goal match").probabilities["a"] == pytest.approx(odds / (1 + odds))
