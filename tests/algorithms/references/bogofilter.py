"""The real bogofilter, with its default settings and a word list of its own."""

import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from tests.services.needs import require


def verdict(score: float) -> str | None:
    """What bogofilter's default cutoffs make of a score."""
    return "spam" if score >= 0.99 else "ham" if score <= 0.45 else None


class Bogofilter:
    def __init__(self, folder: Path) -> None:
        require(shutil.which("bogofilter"), "needs bogofilter")
        self._folder = folder

    def learn(self, class_: str, mails: Iterable[Path]) -> None:
        self._run({"spam": "-s", "ham": "-n"}[class_], mails)

    def scores(self, mails: Iterable[Path]) -> list[float]:
        return [float(line.split()[-1]) for line in self._run("-TT", mails).splitlines()]

    def mails(self, texts: Iterable[str]) -> list[Path]:
        """Mails with no header, so that their tokens are the texts' words, if those are plain and not short."""
        paths = []
        for text in texts:
            paths.append(self._folder / f"{len(paths)}.eml")
            paths[-1].write_text(f"\n{text}\n")
        return paths

    def _run(self, option: str, mails: Iterable[Path]) -> str:
        command = ["bogofilter", "--no-config-file", "-d", str(self._folder), option, "-b"]
        names = "".join(f"{mail}\n" for mail in mails)
        done = subprocess.run(command, input=names, capture_output=True, text=True)
        if done.returncode > 2:  # the lower codes are verdicts
            raise RuntimeError(f"bogofilter failed: {done.stderr}")
        return done.stdout
