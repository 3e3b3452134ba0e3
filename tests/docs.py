"""Runs the examples of a page under docs/, so that the page cannot drift from the product.

| a fenced block | is |
|---|---|
| `sh` | run by bash, and must succeed |
| `console` | a command after each `$ `, which must succeed and print what follows it; `...` stands for anything |
| `python` | run in one namespace for the page; as a doctest if it has `>>>` |
| `csv title="news.csv"`, in any language | written to that file |
| any other, or one right after the line `<!-- not run -->` | skipped |
"""

import doctest
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

DOCS = Path(__file__).resolve().parents[1] / "docs"

_PART = re.compile(
    r"^#+ (?P<heading>[^\n]*)|^(?P<skip><!-- not run -->\n)?```(?P<info>[^\n]*)\n(?P<code>.*?)^```",
    re.M | re.S,
)
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
_LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


class Block(NamedTuple):
    heading: str
    language: str
    title: str | None
    code: str


def blocks(page: str | Path) -> Iterator[Block]:
    heading = ""
    for part in _PART.finditer((DOCS / page).read_text("utf-8")):
        if part["heading"] is not None:
            heading = part["heading"]
        elif not part["skip"]:
            title = re.search(r'title="(.*)"', part["info"])
            yield Block(heading, part["info"].partition(" ")[0], title and title[1], part["code"])


class Examples:
    """Runs blocks in one folder. `env` can point the commands at a test's servers, by STREAMBAYES_* variables."""

    def __init__(self, folder: Path, env: Mapping[str, str] | None = None, **names: object) -> None:
        self.folder, self.names = folder, names
        self.env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        self.env |= env or {}

    def run_page(self, page: str | Path, *headings: str) -> int:
        """Runs the page, or just the blocks under these headings. Gives the number of blocks that ran."""
        ran = sum(self.run(block) for block in blocks(page) if not headings or block.heading in headings)
        assert ran, f"{page} has no example under {headings}"
        return ran

    def run(self, block: Block) -> bool:
        if block.title:
            (self.folder / block.title).write_text(block.code, "utf-8")
        elif block.language == "sh":
            self.shell(block.code)
        elif block.language == "console":
            for command, shown in _COMMAND.findall(block.code):
                printed = self.shell(command)
                assert doctest.OutputChecker().check_output(shown, printed, _LOOSELY), (
                    f"$ {command}\nprinted\n{printed}\nbut the page shows\n{shown}"
                )
        elif block.language == "python":
            with chdir(self.folder):
                self._python(block)
        else:
            return False
        return True

    def shell(self, script: str) -> str:
        """What a terminal would show: standard output and standard error together."""
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=240,
        )
        assert done.returncode == 0, f"$ {script}\n{done.stdout}"
        return done.stdout

    def _python(self, block: Block) -> None:
        if ">>> " not in block.code:
            exec(block.code, self.names)
            return
        test = doctest.DocTestParser().get_doctest(block.code, self.names, block.heading, None, 0)
        report: list[str] = []
        runner = doctest.DocTestRunner(verbose=False, optionflags=_LOOSELY)
        assert not runner.run(test, out=report.append, clear_globs=False).failed, "".join(report)
        self.names = test.globs
