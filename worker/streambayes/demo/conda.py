"""Programs from conda-forge, installed once into the user's cache folder."""

import asyncio
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import filelock
lazy import platformdirs
lazy import rattler

from streambayes.errors import Misconfigured

_COMPLETE = ".complete"


def conda_program(spec: str, program: str) -> Path:
    """The path of `program` from the package that `spec` matches, such as "redis-server 8.*".

    Downloads on first use. Several processes may call it at once.
    """
    if not (find_spec("rattler") and find_spec("platformdirs")):
        raise Misconfigured(
            f"Fetching {program} needs the demo extra. In the project's folder, run: pip install '.[demo]'"
        )

    cache = platformdirs.user_cache_path("streambayes", ensure_exists=True)
    prefix = cache / re.sub(r"\W+", "-", spec).strip("-")
    with filelock.FileLock(cache / "conda.lock"):
        if not (prefix / _COMPLETE).exists():
            # In a child, because the installer's threads can abort the interpreter as it exits.
            child = subprocess.run(
                [sys.executable, "-m", __name__, spec, prefix], capture_output=True, text=True
            )
            if not (prefix / _COMPLETE).exists():
                raise Misconfigured(
                    f"Could not fetch {spec!r} from conda-forge: {child.stderr.strip()[-500:]}\n"
                    f"Check the network, or install {program} and put it on the PATH."
                )
    return prefix / "bin" / program


async def _install(spec: str, prefix: str) -> None:
    packages = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(packages, prefix, show_progress=False)
    Path(prefix, _COMPLETE).touch()


if __name__ == "__main__":
    asyncio.run(_install(*sys.argv[1:]))
