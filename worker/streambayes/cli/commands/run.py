"""`streambayes run`."""

import gc
import logging
import sys
from pathlib import Path

from streambayes.cli.command import command
from streambayes.cli.config import Config
from streambayes.errors import Misconfigured
from streambayes.files.settings import ModelFile
from streambayes.model.settings import Counting, Scoring
from streambayes.settings import Answering, ExternalTopics, Mappings, Services, WorkerSettings
lazy from streambayes.learning.local_file import load_model
lazy from streambayes.roles.config import WorkerConfig
lazy from streambayes.roles.inputs import check_mappings
lazy from streambayes.roles.monitoring.logs import start_logging
lazy from streambayes.roles.worker import Worker


def worker_config(config: Config) -> WorkerConfig:
    return WorkerConfig(
        config[Services],
        config[WorkerSettings],
        config.overrides,
        config[ExternalTopics],
        config[Mappings],
        config[Answering],
    )


@command(Services, WorkerSettings, ModelFile, Counting, Scoring, Answering, ExternalTopics, Mappings)
def run(config: Config) -> None:
    """Run a worker. Replicas share the work.

    A learner counts MODEL.samples into Redis. A classifier answers MODEL.articles on MODEL.results. Bad records go
    to MODEL.rejects. The worker serves /metrics, /healthz and /readyz, and stops cleanly on SIGTERM.

    With --role classifier --model-file, it answers from that file and needs no Redis.
    """
    settings = worker_config(config)
    path = config[ModelFile].model_file
    if path is not None and settings.running.role != "classifier":
        raise Misconfigured("a worker can only classify from --model-file: add --role classifier")
    warnings = check_mappings(settings.outside, settings.mappings)
    settings.overrides.new()  # refuses a bad setting now, even if the model exists
    start_logging(settings.running.log_format, settings.running.log_level, settings.services.model)
    for warning in warnings:
        logging.getLogger(__name__).warning(warning)
    worker = Worker(settings, None if path is None else load_model(Path(path), settings.overrides)[0])
    # A batch makes many objects and frees them all, so frequent collections would find nothing.
    gc.freeze()
    gc.set_threshold(200_000)
    # A thread that comes back from a compiled loop or a socket should not wait 5 ms for its turn.
    sys.setswitchinterval(0.0003)
    # Freeing one large block teaches glibc to keep that much, where it would unmap and map it for every batch.
    bytes(30 << 20)
    sys.exit(worker.run())
