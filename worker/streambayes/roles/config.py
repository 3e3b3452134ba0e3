"""All of a worker's settings."""

from dataclasses import dataclass

from streambayes.model.settings import ModelOverrides
from streambayes.settings import Answering, ExternalTopics, Mappings, Services, WorkerSettings


@dataclass(frozen=True)
class WorkerConfig:
    """All of a worker's settings."""

    services: Services
    running: WorkerSettings
    given: ModelOverrides
    outside: ExternalTopics
    mappings: Mappings
    answering: Answering
