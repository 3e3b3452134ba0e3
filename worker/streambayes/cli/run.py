"""`streambayes run`."""

import gc
import sys

from streambayes.cli.command import command
from streambayes.cli.config import Config
from streambayes.errors import Misconfigured
from streambayes.models.settings import Counting, Scoring
from streambayes.settings import Answering, Mappings, Outside, Running, Services


@command(Services, Running, Counting, Scoring, Answering, Outside, Mappings)
def run(config: Config) -> None:
    """Run a worker. Replicas share the work.

    A learner counts MODEL.samples into Redis. A classifier answers MODEL.articles on MODEL.results. Bad records go
    to MODEL.rejects. The worker serves /metrics, /healthz and /readyz, and stops cleanly on SIGTERM.
    """
    from streambayes.monitoring.logs import start_logging
    from streambayes.stream.role import Plan
    from streambayes.stream.worker import Worker

    plan = Plan(
        config[Services], config[Running], config.given, config[Outside], config[Mappings], config[Answering]
    )
    if (plan.mappings.map or plan.mappings.where) and not (
        plan.outside.samples_from or plan.outside.articles_from
    ):
        raise Misconfigured(
            "--map and --where apply to outside topics: name one with --samples-from or --articles-from"
        )
    plan.given.new()  # refuses a bad setting now, even if the model exists
    start_logging(plan.running.log_format, plan.running.log_level, plan.services.model)
    worker = Worker(plan)
    # A batch makes many objects and frees them all, so frequent collections would find nothing.
    gc.freeze()
    gc.set_threshold(200_000)
    sys.exit(worker.run())
