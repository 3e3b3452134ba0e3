"""Programs from conda-forge, installed once into the user's cache folder."""

import asyncio
import re
from pathlib import Path

from streambayes.errors import Misconfigured


def conda_program(spec: str, program: str) -> Path:
    """The path of `program` from the package that `spec` matches, such as "redis-server 8.*".

    Downloads on first use. Several processes may call it at once.
    """
    try:
        import filelock
        import platformdirs
        import rattler
    except ImportError as error:
        raise Misconfigured(
            f"Fetching {program} needs the demo extra. In the project's folder, run: pip install '.[demo]'"
        ) from error

    async def install(prefix: Path) -> None:
        packages = await rattler.solve(
            ["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(packages, prefix, show_progress=False)

    cache = platformdirs.user_cache_path("streambayes", ensure_exists=True)
    prefix = cache / re.sub(r"\W+", "-", spec).strip("-")
    complete = prefix / ".complete"
    with filelock.FileLock(cache / "conda.lock"):
        if not complete.exists():
            try:
                asyncio.run(install(prefix))
            except Exception as error:  # rattler's errors share no narrower base
                raise Misconfigured(
                    f"Could not fetch {spec!r} from conda-forge: {error}. "
                    f"Check the network, or install {program} and put it on the PATH."
                ) from error
            complete.touch()
    return prefix / "bin" / program
