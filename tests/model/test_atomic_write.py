import io
import os
import signal
import subprocess
import sys

from streambayes.model.file.atomic_write import put_in_place


def test_a_new_file_is_its_owners_alone_and_one_that_was_shared_stays_so(tmp_path):
    path = tmp_path / "m.model"
    before = os.umask(0)
    try:
        put_in_place(io.BytesIO(b"old"), path)
    finally:
        os.umask(before)
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o640)
    put_in_place(io.BytesIO(b"new"), path)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o640)


def test_the_copy_that_a_killed_run_left_is_removed_by_the_next(tmp_path):
    path, other = tmp_path / "m[1].model", tmp_path / ".m[1].model.notes.tmp"
    other.touch()
    program = (
        "import io, os, pathlib, sys; from streambayes.model.file.atomic_write import put_in_place\n"
        "os.fsync = lambda _: os.kill(os.getpid(), 9)\n"
        "put_in_place(io.BytesIO(b'samples'), pathlib.Path(sys.argv[1]))"
    )
    assert subprocess.run([sys.executable, "-c", program, path], check=False).returncode == -signal.SIGKILL
    [draft] = set(tmp_path.iterdir()) - {other}
    assert draft.stat().st_mode & 0o777 == 0o600
    put_in_place(io.BytesIO(b"new"), path)
    assert set(tmp_path.iterdir()) == {path, other}
