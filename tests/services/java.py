"""Java libraries, resolved by Maven once and remembered in the user's cache folder."""

import hashlib
import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from tests.services.needs import require

BUILD_CLASSPATH = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:build-classpath"
DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>streambayes</groupId><artifactId>classpath</artifactId><version>1</version>
  <dependencies>{}</dependencies>
</project>"""


@cache
def has_java() -> bool:
    """Whether Maven and Java 25 or later are on the PATH."""
    if not (shutil.which("java") and shutil.which("mvn")):
        return False
    banner = subprocess.run(["java", "-version"], capture_output=True, text=True).stderr
    version = re.search(r'version "(\d+)', banner)
    return version is not None and int(version[1]) >= 25


def maven_classpath(*coordinates: str) -> str:
    """The classpath of these "group:artifact:version" libraries and of all that they depend on."""
    require(has_java(), "needs Java 25 or later and Maven")
    pom = POM.format("".join(DEPENDENCY.format(*each.split(":")) for each in coordinates))
    folder = user_cache_path("streambayes") / f"maven-{hashlib.sha256(pom.encode()).hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    classpath = folder / "classpath"
    with FileLock(folder / "lock"):
        if not _is_whole(classpath):
            (folder / "pom.xml").write_text(pom)
            run_tool("mvn", "-B", "-q", "-f", str(folder), BUILD_CLASSPATH, f"-Dmdep.outputFile={classpath}")
        return classpath.read_text()


def run_tool(*command: str) -> None:
    """Runs a command to its end, showing its output only if it fails."""
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} exited with code {done.returncode}:\n{done.stdout}{done.stderr}")


def _is_whole(classpath: Path) -> bool:
    return classpath.exists() and all(Path(jar).is_file() for jar in classpath.read_text().split(os.pathsep))
