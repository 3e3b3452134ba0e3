"""The worker process: its threads, its probes and its stop."""

import faulthandler
import logging
import signal
import threading
import time

from streambayes.errors import StreambayesError
from streambayes.loop import Loop
from streambayes.model.model import Model
from streambayes.roles.classifier.loop import ClassifierLoop
from streambayes.roles.classifier.model_source import Frozen, ModelSource
from streambayes.roles.config import WorkerConfig
from streambayes.roles.lag import Lag
from streambayes.roles.learner.loop import LearnerLoop
from streambayes.roles.learner.maintenance.loop import Maintenance
from streambayes.roles.mirror_loop import MirrorLoop
from streambayes.roles.monitoring.metrics import Metrics
from streambayes.roles.monitoring.probes import serve_probes
from streambayes.store.store import Store

log = logging.getLogger(__name__)

_STUCK_SECONDS = 180
_STOP_SECONDS = 20


class Worker:
    def __init__(self, config: WorkerConfig, frozen: Model | None = None) -> None:
        """A classifier that is given a `frozen` model answers from that, and never connects to Redis."""
        self._running = running = config.running
        self._stop = stop = threading.Event()
        self._failure: str | None = None
        self._metrics = metrics = Metrics(config.services.model, running.roles)
        self._roles: list[Loop] = []
        self._source: ModelSource
        helpers: list[Loop]  # their trouble does not make the worker unready
        if frozen:
            self._source = Frozen(frozen)
            metrics.model_size(frozen)
            helpers = [Lag(config, None, metrics, stop)]
        else:
            store = Store(config.services, running)
            following = MirrorLoop(store, config.overrides, metrics, stop)
            self._source = mirror = following.mirror
            helpers = [following, Lag(config, store, metrics, stop)]
            if "learner" in running.roles:
                self._roles.append(LearnerLoop(config, store, mirror, metrics, stop))
                helpers.append(Maintenance(running, store, mirror, stop))
        if "classifier" in running.roles:
            self._roles.append(ClassifierLoop(config, self._source, metrics, stop))
        self._loops = [*helpers, *self._roles]
        self._metrics.ready.set_function(lambda: not self.unready())

    def run(self) -> int:
        """Work until SIGTERM or SIGINT, or until something fatal. Gives the exit code."""
        faulthandler.enable()
        signals: list[int] = []
        for number in signal.SIGTERM, signal.SIGINT:
            signal.signal(number, lambda number, _: signals.append(number))
        host, port = self._running.metrics_host, self._running.metrics_port
        with serve_probes(host, port, self._metrics.registry, self.unhealthy, self.unready) as port:
            log.info(
                "started", extra={"role": self._running.role, "metrics": f"http://{host}:{port}/metrics"}
            )
            threads = [
                threading.Thread(target=self._guard, args=[loop], name=loop.name, daemon=True)
                for loop in self._loops
            ]
            for thread in threads:
                thread.start()
            while not signals and not self._stop.wait(0.1):
                pass
            self._stop.set()
            deadline = time.monotonic() + _STOP_SECONDS  # nothing is lost if an outage holds a thread longer
            for thread in threads:
                thread.join(max(deadline - time.monotonic(), 0))
        if self._failure:  # again, since the last line is the one that gets read
            log.error("stopped", extra={"reason": self._failure})
            return 1
        log.info("stopped")
        return 0

    def unhealthy(self) -> list[str]:
        """Only a stuck thread is a reason to restart. An outage is not."""
        now = time.monotonic()
        return [f"{loop.name}: stuck" for loop in self._loops if now - loop.last_beat > _STUCK_SECONDS]

    def unready(self) -> list[str]:
        problems = [f"{role.name}: {role.trouble}" for role in self._roles if role.trouble]
        # A worker that also learns is ready with an empty model, since it is the one to fill it.
        role, source = self._running.role, self._source
        if source.waiting_for and (role == "classifier" or (role == "both" and not source.loaded)):
            problems.append(f"classifier: waiting for {source.waiting_for}")
        return [*problems, "stopping"] if self._stop.is_set() else problems

    def _guard(self, loop: Loop) -> None:
        try:
            loop.run()
        except BaseException as error:
            known = isinstance(error, StreambayesError)
            about = {"part": loop.name, **loop.in_hand()}
            log.error(str(error) if known else "crashed", exc_info=not known, extra=about)
            self._failure = self._failure or (str(error) if known else f"the {loop.name} crashed")
        finally:
            self._stop.set()
