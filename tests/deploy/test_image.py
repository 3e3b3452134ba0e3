"""The image's warming and entry point, without an engine. test_smoke.py builds the image itself."""

import importlib
import os
import pkgutil
import re
import shutil
import sys
from types import CodeType

import pytest
from numba.core.dispatcher import Dispatcher

from deploy.image import warm
from streambayes import algorithms, model, records, text
from tests.deploy.containers import DEPLOY, IMAGE_VARIABLES, PATH, Container, output
from tests.live import BASE


def test_warming_reaches_every_compiled_loop():
    """In a process of its own, where no other test has run a loop."""
    output(sys.executable, "-c", "from tests.deploy.test_image import *; warm_and_check()", cwd=DEPLOY.parent)


def warm_and_check():
    warm.main()
    modules = [
        importlib.import_module(found.name)
        for package in (algorithms, model, records, text)
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    ]
    loops = {value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)}
    # A loop is cached with those that it calls, from whichever module.
    inner = {
        id(loop.py_func.__globals__.get(name)) for loop in loops for name in names_in(loop.py_func.__code__)
    }
    assert len(loops) > 20
    cold = [loop for loop in loops if not loop.signatures and id(loop) not in inner]
    assert not cold, f"deploy/image/warm.py does not reach {cold}"


def names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(
        *(names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    )


def put_to_work(worker, live):
    worker.wait_ready()
    live.learn(BASE)
    live.ask({"text": "vote"})
    chinese = [{"class": "sport", "text": "比赛", "tags": ["cup"]}, {"class": "politics", "text": "选举"}]
    live.learn([*chinese, {"id": "s", "forget": True}])
    assert live.ask({"text": "比赛", "explain": True})["class"] == "sport"
    assert worker.stop() == 0


def cached_loops(log):
    """Numba's cache has a file for each loop and signature."""
    return set(re.findall(r"data (?:loaded from|saved to) '(.*?)'", log))


@pytest.mark.long
def test_a_worker_uses_only_loops_and_signatures_that_warming_does(live):
    debug = {"NUMBA_DEBUG_CACHE": "1"}
    warmed = cached_loops(output(sys.executable, warm.__file__, "weighted", env=os.environ | debug))
    put_to_work(worker := live.start(env=debug), live)
    assert set() < cached_loops(worker.log()) <= warmed


def test_the_entry_point_copies_the_warmed_loops_and_runs_the_command(tmp_path):
    for folder in "bin", "loops":
        (tmp_path / folder).mkdir()
    (tmp_path / "loops/loop.nbc").touch()
    start = shutil.copy(DEPLOY / "image/start", tmp_path / "bin")
    variables = {"PATH": PATH, "NUMBA_CACHE_DIR": str(tmp_path / "copy")}
    assert "version" in output(start, "--version", env=os.environ | variables)
    assert (tmp_path / "copy/loop.nbc").exists()


@pytest.mark.long
def test_a_worker_behind_the_entry_point_loads_the_warmed_loops_and_compiles_none(live, stack, tmp_path):
    (tmp_path / "bin").mkdir()
    start = shutil.copy(DEPLOY / "image/start", tmp_path / "bin")
    assert IMAGE_VARIABLES["NUMBA_CPU_NAME"] == "generic"
    building = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path / "loops")}
    output(sys.executable, warm.__file__, "weighted", env=os.environ | building)

    variables = building | {
        "NUMBA_CACHE_DIR": IMAGE_VARIABLES["NUMBA_CACHE_DIR"],
        "NUMBA_DEBUG_CACHE": "1",
        "STREAMBAYES_KAFKA": live.kafka,
        "STREAMBAYES_REDIS": live.redis_url,
        "STREAMBAYES_MODEL": live.model,
    }
    worker = stack.enter_context(Container([start, "run"], variables, {"/tmp/loops": tmp_path / "copy"}))
    put_to_work(worker, live)
    assert "data loaded" in worker.log()
    assert "data saved" not in worker.log()
