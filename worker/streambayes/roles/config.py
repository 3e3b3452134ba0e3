"""All of a worker's settings."""

from dataclasses import dataclass
from typing import Any

from streambayes.model.settings import ModelOverrides
from streambayes.records.types import Article, Statement
from streambayes.roles.inputs import Inputs
from streambayes.settings import Answering, ExternalTopics, Mappings, Role, Services, WorkerSettings


@dataclass(frozen=True)
class WorkerConfig:
    """All of a worker's settings."""

    services: Services
    running: WorkerSettings
    overrides: ModelOverrides
    outside: ExternalTopics
    mappings: Mappings
    answering: Answering

    def inputs(self, role: Role) -> Inputs[Any]:
        kind: Any = Statement if role == "learner" else Article
        return Inputs(kind, self.services, self.outside, self.mappings)
