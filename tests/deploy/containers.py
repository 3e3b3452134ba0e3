"""What the deployment files say, and their containers' commands as processes on loopback."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import yaml

from deploy.generate import DEPLOY
from streambayes.demo.conda import conda_program
from streambayes.demo.processes import LOOPBACK
from streambayes.errors import Misconfigured
from tests.services.needs import require
from tests.services.workers import PlainWorker

ROOT = DEPLOY.parent
DOCKERFILE = (DEPLOY / "image/Dockerfile").read_text().replace("\\\n", "")
IMAGE_VARIABLES = dict(
    pair.split("=", 1) for line in re.findall(r"^ENV (.*)", DOCKERFILE, re.M) for pair in shlex.split(line)
)
IMAGE_PORT = int(re.search(r"^EXPOSE (\d+)", DOCKERFILE, re.M)[1])
PATH = os.pathsep.join([str(Path(sys.executable).parent), str(DEPLOY / "image"), os.environ["PATH"]])


def output(*command: object, **options) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def tool(name: str, version: int) -> Path:
    try:
        return conda_program(f"{name} {version}.*", name)
    except Misconfigured as error:
        require(False, str(error))
        raise


def compose(*args: object, variables: Mapping[str, str]) -> str:
    file = ROOT / "docker-compose.yml"
    return output(
        tool("docker-compose", 5), "--file", file, "--profile", "traffic", *args, env=os.environ | variables
    )


def services(**variables: str) -> dict[str, dict]:
    """The compose file's services, as Compose itself has checked and completed them."""
    return json.loads(compose("config", "--format", "json", variables=variables))["services"]


@cache
def manifests(folder: str) -> list[dict]:
    return list(yaml.safe_load_all(output(tool("kustomize", 5), "build", DEPLOY / "kubernetes" / folder)))


def replaced(text: str, stand_ins: Mapping[str, object]) -> str:
    return re.sub("|".join(map(re.escape, stand_ins)), lambda found: str(stand_ins[found[0]]), text)


class Container(PlainWorker):
    """A command with the image's settings and a container's variables, but for where it listens.

    `stand_ins` gives what is here in place of each address or path that the variables name.
    """

    def __init__(
        self, command: Sequence[str], variables: Mapping[str, str], stand_ins: Mapping[str, object]
    ) -> None:
        super().__init__("", "", "", command[-1])
        settings = {name: value for name, value in IMAGE_VARIABLES.items() if name.startswith("STREAMBAYES_")}
        self.command = list(command)
        self.env = {name: replaced(value, stand_ins) for name, value in (settings | variables).items()}
        self.env["STREAMBAYES_METRICS_HOST"] = replaced(
            self.env["STREAMBAYES_METRICS_HOST"], {"0.0.0.0": LOOPBACK}
        )
        self.env |= {"STREAMBAYES_METRICS_PORT": str(self.port), "PATH": PATH}

    def prepare(self) -> list[str]:
        return self.command
