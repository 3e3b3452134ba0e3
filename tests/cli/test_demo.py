import json
import os
import re
import socket
import subprocess

import pytest

from tests.services.workers import COMMAND, streambayes


def test_the_demo_learns_a_new_class_and_takes_a_correction(tmp_path):
    users_own = {"STREAMBAYES_SAMPLES_FROM": "theirs", "STREAMBAYES_CONFIG": "missing.toml"}
    done = streambayes("demo", env={"TMPDIR": str(tmp_path), **users_own}, timeout=280)
    assert done.returncode == 0, done.stderr
    first, new_class, correction = re.split("Add a class|Correct a sample", done.stdout)
    assert "model-written" in first and "12 of 12 are right" in first
    answers = re.findall(r"^science +(\w+)", new_class, re.MULTILINE)
    assert "science" not in answers[:2] and answers[2:] == ["science", "science"]
    assert re.findall(r"^business +(\w+)", correction, re.MULTILINE) == ["sport", "business"]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.long
def test_the_demo_takes_more_of_a_users_data_than_its_broker_holds_and_stays_until_stopped(tmp_path):
    train, test = tmp_path / "train.jsonl", tmp_path / "test.jsonl"
    rows = [{"id": n, "class": f"c{n % 2}", "text": f"w{n % 2} " + "padding " * 1000} for n in range(3000)]
    train.write_text("\n".join(map(json.dumps, rows)) + "\n{broken\n")
    test.write_text("\n".join(map(json.dumps, [*rows, {"features": {"x": -1}}])))
    command = [*COMMAND, "demo", "--train", train, "--test", test, "--stay"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    with subprocess.Popen(command, env=os.environ | {"PYTHONUNBUFFERED": "1"}, **pipes) as demo:
        try:
            said = ""
            while "Try " not in said and (line := demo.stdout.readline()):
                said += line
            assert "train.jsonl:3001" in said and "Learned 3,000 samples" in said
            assert "3,000 of 3,000 are right (100.0%). 1 were rejected." in said
            url, port = re.search(r"(redis://127.0.0.1:(\d+))", said).groups()
            answer = streambayes("classify", "--redis", url, "--model", "news", "--text", "w1")
            assert json.loads(answer.stdout)["class"] == "c1"
        finally:
            demo.terminate()
        assert demo.wait(60) == 0
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(port)))
