"""An upgrade in place rewrites only the files that changed. No loop may stay as it was compiled before."""

import os
import subprocess
import sys

import pytest

LOOP = (
    "from streambayes.compiled import compiled\nfrom {} import {}\n@compiled\ndef {}(x):\n    return {}\n"
).format
FILES = {
    "numbers_": "STEP = 1",
    "inner": LOOP("numbers_", "STEP", "inner", "x + STEP"),
    "middle": LOOP("inner", "inner", "middle", "2 * inner(x)"),
    "outer": LOOP("middle", "middle", "outer", "-middle(x)"),
}


def run(folder):
    """What the outermost loop makes of 1, and whether it came from the cache."""
    program = "from outer import outer; print(outer(1), bool(outer.stats.cache_hits))"
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    return subprocess.check_output([sys.executable, "-Bc", program], cwd=folder, env=env, text=True).strip()


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [("numbers_", "1", "4", -10), ("inner", "x + STEP", "x + 2 * STEP", -6)],
)
def test_a_loop_is_compiled_again_when_what_it_takes_from_other_files_changes(
    tmp_path, name, old, new, expected
):
    for module, source in FILES.items():
        (tmp_path / f"{module}.py").write_text(source)
    assert [run(tmp_path), run(tmp_path)] == ["-4 False", "-4 True"]
    (tmp_path / f"{name}.py").write_text(FILES[name].replace(old, new))
    assert run(tmp_path) == f"{expected} False"
