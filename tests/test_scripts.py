"""What ./demo says when it cannot set itself up. It is a copy that has only the scripts and the requirements."""

import os
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def project(tmp_path):
    for name in "demo", ".python-version", "pyproject.toml", "constraints.txt":
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    return tmp_path


def refusal(project, **variables):
    done = subprocess.run([project / "demo"], env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 1
    return done.stderr


def test_a_missing_python_is_named_before_anything_is_made(project):
    (project / ".python-version").write_text("3.99\n")
    assert "needs Python 3.99" in refusal(project)
    assert not (project / ".venv").exists()


def test_an_environment_of_another_python_is_named_and_left_alone(project):
    (project / ".python-version").write_text("3.99\n")
    venv.create(project / ".venv", symlinks=True)
    assert f"rm -r '{project / '.venv'}'" in refusal(project)
    assert (project / ".venv/bin/python").exists()


def test_a_library_that_comes_only_as_source_is_not_built(project):
    (project / "pyproject.toml").write_text('[build-system]\nrequires = ["only-source"]\n')
    source = project / "index/only_source-1.0"
    source.mkdir(parents=True)
    (source / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    )
    (source / "backend.py").write_text(f"open({str(project / 'built')!r}, 'w')\n")
    shutil.make_archive(str(source), "gztar", source.parent, source.name)
    shutil.rmtree(source)
    venv.create(project / ".venv", symlinks=True)
    (project / ".venv/bin/pip").touch(0o755)  # it borrows ours, which takes seconds to install
    borrowed = {"PYTHONPATH": sysconfig.get_path("purelib")}
    assert "has no wheel" in refusal(project, PIP_NO_INDEX="1", PIP_FIND_LINKS=str(source.parent), **borrowed)
    assert not (project / "built").exists()
