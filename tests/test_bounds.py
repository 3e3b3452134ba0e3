"""Compiled loops do not check their indices, so the fuzzing tests run once more with checks compiled in."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

FUZZED = [
    "records/test_decoding.py",
    "records/test_nesting.py",
    "text/test_tokens.py",
    "store/test_feed.py",
    "model/test_table.py",
    "algorithms/weighted",
]
OVERRUN = (
    "import numpy as np; from streambayes.compiled import run_sums; run_sums(np.array([0, 9]), np.ones(3))"
)


@pytest.mark.long
@pytest.mark.timeout(600)
def test_fuzzing_finds_no_index_out_of_bounds(tmp_path):
    def python(*arguments):
        env = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
        command = [sys.executable, *arguments]
        return subprocess.run(command, env=env, cwd=Path(__file__).parent, capture_output=True, text=True)

    assert "IndexError" in python("-c", OVERRUN).stderr
    done = python("-m", "pytest", "-q", "-p", "no:cacheprovider", "--hypothesis-profile=fuzz", *FUZZED)
    assert done.returncode == 0, done.stdout
    done = python(
        "-m", "pytest", "-q", "-p", "no:cacheprovider", "learning/test_properties.py", "-k", "weighted"
    )
    assert done.returncode == 0, done.stdout
