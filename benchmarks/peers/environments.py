"""Each peer's own environment, on the newest Python that it has a wheel for, and the processes that run in it."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from benchmarks.peers import ECHO
from streambayes.demo.conda import conda_program
from streambayes.demo.processes import Process

_ROOT = Path(__file__).parents[2]
_VARIABLES = {"PYTHONPATH": str(_ROOT)}
_COMMON = "confluent-kafka", "msgspec", "numpy"
_LIBRARIES = {
    "vowpal-wabbit": ["vowpalwabbit"],
    "fasttext": ["fasttext-wheel"],
    "scikit-learn": ["scikit-learn"],
    "river": ["river", "pandas"],
}
_OLDER_PYTHON = {"vowpal-wabbit": "3.14", "fasttext": "3.12"}


@cache
def python_of(name: str) -> str:
    """Makes the environment in the user's cache folder, or brings it up to the pinned versions."""
    if name == ECHO:
        return sys.executable
    older = _OLDER_PYTHON.get(name)
    base = conda_program(f"python {older}.*", "python") if older else sys.executable
    folder = user_cache_path("streambayes") / f"peer-{name}-{older or sys.implementation.cache_tag}"
    python = str(folder / "bin" / "python")
    subprocess.run([base, "-m", "venv", "--without-pip", folder], check=True)
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--only-binary=:all:"]
    subprocess.run([*install, "-c", _ROOT / "constraints.txt", *_COMMON, *_LIBRARIES[name]], check=True)
    return python


def timed(
    name: str, function: str, samples: list[dict], language: str, folder: Path, runs: int = 1
) -> list[float]:
    """Calls a peer's `train` or `learn_once`, and gives the seconds of each call."""
    command = [
        python_of(name),
        "-m",
        "benchmarks.peers.training",
        name,
        function,
        language,
        folder,
        str(runs),
    ]
    printed = subprocess.check_output(
        command, input=json.dumps(samples).encode(), env=os.environ | _VARIABLES
    )
    return list(map(float, printed.split()))


class PeerProcess(Process):
    """Answers `model`'s articles topic with the peer that was trained into `trained`, or with an echo."""

    def __init__(self, name: str, kafka: str, model: str, language: str, trained: Path, batch: int) -> None:
        super().__init__(name, _VARIABLES)
        self._arguments = [name, kafka, model, language, str(trained), str(batch)]

    def prepare(self) -> list[str]:
        return [python_of(self.name), "-m", "benchmarks.peers.loop", *self._arguments]
