import json

from streambayes import Classifier
from streambayes.model.file.format import reading
from tests import reference
from tests.admin.helpers import (
    command,
    commits_held,
    holds,
    kill_when,
    samples,
    started,
    state,
    traffic,
    wipe,
)
from tests.live import BASE, Live
from tests.services.redis import RedisServer
from tests.services.waiting import eventually

ARTICLE = {"text": "law1 politics2 sport3 law4"}


def beside(live, suffix="new", redis_url=None):
    return live.enter_context(Live(live.kafka, redis_url or live.redis_url, f"{live.model}-{suffix}"))


def model_file(live, tmp_path, held, *args):
    source, path = tmp_path / "samples.jsonl", tmp_path / "learned.model"
    source.write_text("\n".join(map(json.dumps, held)))
    command(live, "learn", source, "--model-file", path, *args)
    return path


def test_an_export_under_traffic_is_one_moment_and_its_import_catches_up(live, tmp_path):
    started(live, "--min-probability", 0.1)
    held, path = samples("a", 3000, time=5), tmp_path / "news.model"
    live.learn(held)
    command(live, "forget", "--id", "a0")
    command(live, "merge", "law", "--into", "courts")
    command(live, "window", "--samples", 100_000)
    assert "would export 2,999" in command(live, "export", path, "--dry-run")
    assert not path.exists()

    with traffic(live) as more:
        eventually(lambda: state(live, "samples") > 2999)
        command(live, "export", path)
        before = {field: state(live, field) for field in ("settings", "aliases", "window")}
        command(live, "drop", "--yes")
        assert "would import" in command(live, "import", path, "--dry-run")
        assert state(live, "dropped")
        command(live, "import", path)
    live.learn(held[:1])  # the marker of its forget came along
    holds(live, held[1:] + more)
    assert {field: state(live, field) for field in before} == before
    assert live.ask({"text": "law1 law2 law3"})["class"] == "courts"

    with reading(path) as file:
        ids = {id_ for page in file.entries() for id_, entry in page.items() if entry.body}
        counters = {}
        for page in file.counters():
            for class_, (names, values) in page.features.items():
                counters.setdefault(class_, {}).update(zip(names, values.tolist(), strict=True))
    assert len(ids) > 2999
    assert counters == reference.recount([sample for sample in held + more if sample["id"] in ids])[1]


def test_a_frozen_export_answers_as_the_model_did_and_an_import_rolls_back(live, tmp_path):
    worker = started(live)
    held, path = samples("a", 300), tmp_path / "good.model"
    live.learn(held)
    command(live, "export", path)
    (in_memory := Classifier()).learn(held)
    expected = in_memory.classify(ARTICLE).probabilities
    eventually(lambda: live.ask(ARTICLE)["probabilities"] == expected, 60)
    live.learn(samples("poison", 300, ("spam",), text=ARTICLE["text"]))
    assert live.ask(ARTICLE)["class"] == "spam"

    with RedisServer() as server:
        frozen = beside(live, "frozen", server.url)
        connections = frozen.redis.info()["total_connections_received"]
        started(frozen, "--model-file", path, role="classifier")
        frozen.send("articles", [ARTICLE])
        assert frozen.results(1)[0]["probabilities"] == expected
        assert frozen.redis.info()["total_connections_received"] == connections

    assert "Add --replace" in command(live, "import", path, code=1)
    said = command(live, "import", path, "--replace", "--skip-backlog", "--dry-run")
    assert "would drop 300 newer samples that the file lacks, and skip 300 records" in said
    assert "dropped 300 newer samples" in command(live, "import", path, "--replace", "--skip-backlog")
    live.learn(BASE)
    holds(live, held + BASE)

    wipe(live)  # the topics would restore the poison
    eventually(lambda: "cannot restore" in worker.get("/readyz")[1], 60)
    command(live, "import", path, "--skip-backlog")
    worker.wait_ready()
    holds(live, held)


def test_other_settings_relearn_under_a_new_name(live, tmp_path):
    started(live, role="learner")
    held, path = samples("a", 300), tmp_path / "news.model"
    live.learn(held)
    command(live, "export", path)
    assert "a new name" in command(live, "import", path, "--algorithm", "multinomial", "--replace", code=1)

    new = beside(live)
    assert "learned anew" in command(new, "import", path, "--algorithm", "multinomial")
    holds(new, held, "multinomial")
    started(new, role="learner")
    live.learn(BASE)  # on the old model's topic, which the new one neither reads nor waits for
    command(new, "forget", "--class", "law")
    holds(new, [sample for sample in held if sample["class"] != "law"], "multinomial")
    holds(live, held + BASE)

    following = "--samples-topic", live.topic("samples"), "--dry-run"
    assert "would go on with 2 records" in command(beside(live, "follower"), "import", path, *following)


def test_samples_that_other_settings_cannot_count_are_named(live, tmp_path):
    path = model_file(live, tmp_path, [*BASE, {"id": "third", "class": "law", "text": "court"}])
    new = beside(live)
    said = command(new, "import", path, "--algorithm", "fisher", code=1)
    assert "limit of 2 classes" in said
    assert "left out 1 sample " in said
    command(new, "verify")


def test_an_unfinished_import_is_never_served_and_can_be_run_again(kafka, model, tmp_path):
    with RedisServer("appendonly no") as server, Live(kafka, server.url, model) as live:
        held = samples("a", 12_000)
        path = model_file(live, tmp_path, held)
        with commits_held(live):
            kill_when(live, lambda: state(live, "dropped"), "import", path)
        worker = live.start("classifier")

        live.redis.config_set("maxmemory", live.redis.info("memory")["used_memory"] + 2_000_000)
        assert "the import is unfinished" in command(live, "import", path, code=1)
        assert 0 < state(live, "samples") < len(held)
        assert "import is unfinished" in command(live, "export", tmp_path / "half.model", code=1)
        assert not worker.is_ready()

        live.redis.config_set("maxmemory", 0)
        command(live, "import", path)
        holds(live, held)
        worker.wait_ready()


def test_a_killed_or_refused_export_leaves_the_former_file_and_a_damaged_file_changes_nothing(live, tmp_path):
    path = model_file(live, tmp_path, BASE)
    command(live, "import", path)
    whole = path.read_bytes()
    files = set(tmp_path.iterdir())

    def scripts_run():
        return live.redis.info("commandstats")["cmdstat_eval"]["calls"]

    before = scripts_run()
    with commits_held(live):  # with its file open, the export asks for the pause again and again
        kill_when(live, lambda: scripts_run() > before + 3, "export", path)
    assert (path.read_bytes(), set(tmp_path.iterdir())) == (whole, files)

    cut = tmp_path / "cut.model"
    cut.write_bytes(whole[:-5])
    assert "damaged" in command(live, "import", cut, "--replace", code=1)
    holds(live, BASE)

    live.redis.hincrby(live.key("counts:sport"), "goal", 1)
    assert "damaged" in command(live, "export", path, code=1)
    assert path.read_bytes() == whole


def test_drop_asks_first_and_removes_one_model_whose_samples_do_not_come_back(live, tmp_path):
    assert "there is no model" in command(live, "drop", "--yes", code=1)
    path = model_file(live, tmp_path, BASE)
    other = beside(live)
    command(other, "import", path)
    worker = started(live)
    held = samples("a", 30)
    live.learn(held)

    assert "which has 30 samples" in command(live, "drop", "--dry-run")
    command(live, "drop", input="n\n", code=1)
    command(live, "drop", code=1)
    holds(live, held)

    command(live, "drop", input="y\n")
    live.send("samples", late := samples("late", 3))
    eventually(lambda: "dropped" in worker.get("/readyz")[1])
    eventually(lambda: live.redis.keys(live.key("*")) == [live.key("state").encode()])
    holds(other, BASE)

    assert "will go on with 3 records" in command(live, "import", path)
    live.wait_learned()
    holds(live, BASE + late)


def test_only_a_classifier_runs_from_a_file(live, tmp_path):
    assert "add --role classifier" in command(live, "run", "--model-file", tmp_path / "any.model", code=1)
