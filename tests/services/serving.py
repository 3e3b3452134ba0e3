"""What a worker must be able to do, however it is connected."""

from tests import reference
from tests.live import BASE

LATER = [{"id": "b", "class": "business", "text": "bank rates"}]


def assert_serves(live, samples=BASE):
    """Learns `samples` into an empty model, and answers from them."""
    live.learn(samples)
    assert live.counters() == reference.recount(samples)
    assert live.ask({"text": "goal"})["class"] == "sport"


def assert_goes_on(live):
    """After `assert_serves` and a fault, learns one more class and answers from it."""
    live.learn(LATER)
    assert live.counters() == reference.recount(BASE + LATER)
    assert live.ask({"text": "bank"})["class"] == "business"


def started(live, role="both", *args, **options):
    return live.start(role, *args, **options).wait_ready()
