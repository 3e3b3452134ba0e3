"""All of a worker's settings."""

from dataclasses import dataclass

from streambayes.model.settings import Given
from streambayes.settings import Answering, Mappings, Outside, Running, Services


@dataclass(frozen=True)
class Plan:
    """All of a worker's settings."""

    services: Services
    running: Running
    given: Given
    outside: Outside
    mappings: Mappings
    answering: Answering
