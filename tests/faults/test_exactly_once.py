"""`--exactly-once`, as a read_committed consumer sees it."""

import json
from collections import Counter
from contextlib import closing
from signal import SIGCONT, SIGSTOP

from confluent_kafka import IsolationLevel, Producer

from tests import reference
from tests.faults.harness.helpers import MULTINOMIAL, end, trained
from tests.faults.harness.rig import PROTOCOLS, TRANSACTIONS
from tests.live import BASE
from tests.services.topics import follow
from tests.services.waiting import eventually


def test_classifiers_that_die_or_freeze_inside_a_transaction_leave_one_answer_each(live):
    trained(live, *MULTINOMIAL, role="learner").stop()
    options, sent = (*PROTOCOLS["classic"], *TRANSACTIONS), []

    def send_more():
        more = [{"id": len(sent) + n, "text": "goal" if n % 100 else ["not text"]} for n in range(10_000)]
        live.send("articles", more)
        sent.extend(more)

    def freeze_inside_a_transaction(worker):
        answered = end(live, "results")
        send_more()
        eventually(
            lambda: worker.metric("streambayes_articles_total") and end(live, "results") > answered, 120
        )
        worker.signal(SIGSTOP)
        if end(live, "results") > end(live, "results", IsolationLevel.READ_COMMITTED):
            return True
        worker.signal(SIGCONT)
        return False

    def settle():
        """Until every article so far is visible. A transaction that is left open would hide what came after it."""
        send_more()
        seen = Counter()
        for kind in "results", "rejects":
            wanted = {article["id"] for article in sent if (article["text"] == "goal") == (kind == "results")}
            with closing(follow(live.kafka, live.topic(kind), 120)) as messages:
                for message in messages:
                    seen[id_ := json.loads(message.value())["id"]] += 1
                    wanted.discard(id_)
                    if not wanted:
                        break
        assert seen == Counter(range(len(sent)))

    first = live.start("classifier", *options).wait_ready()
    eventually(lambda: freeze_inside_a_transaction(first), 120)
    first.kill()
    first.start()
    first.wait_ready()
    settle()

    eventually(lambda: freeze_inside_a_transaction(first), 120)
    second = live.start("classifier", *options)
    settle()
    first.signal(SIGCONT)
    eventually(lambda: all(w.metric("streambayes_partitions") == 3 for w in (first, second)), 120)
    settle()


def test_samples_of_an_aborted_transaction_are_not_learned_and_the_cursor_passes_the_gap(live):
    trained(live, role="learner")
    kept, aborted = ({"id": name, "class": "law", "text": name} for name in ("kept", "aborted"))
    producer = Producer({"bootstrap.servers": live.kafka, "transactional.id": live.model})
    producer.init_transactions(60)
    for sample, finish in (kept, producer.commit_transaction), (aborted, producer.abort_transaction):
        producer.begin_transaction()
        producer.produce(live.topic("samples"), json.dumps(sample), partition=0)
        producer.flush()
        finish(60)
    eventually(lambda: end(live, "samples") == len(BASE) + 4)
    live.wait_learned()
    assert live.counters() == reference.recount([*BASE, kept])
