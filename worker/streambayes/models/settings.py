"""A model's settings. They are stored without their defaults, which makes the defaults part of the format."""

import hashlib
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from streambayes.errors import Misconfigured

ALGORITHMS = {
    "weighted": "streambayes.models.weighted:Weighted",
    "multinomial": "streambayes.models.multinomial:Multinomial",
    "bernoulli": "streambayes.models.bernoulli:Bernoulli",
}
"""By import path, so that a command loads only the one that it uses."""
DEFAULT_ALGORITHM = "weighted"


class Counting(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a sample adds to the counters. Fixed when a model is made."""

    algorithm: Annotated[
        str | None, Meta(description=f"One of {', '.join(ALGORITHMS)}. A new model's is {DEFAULT_ALGORITHM}.")
    ] = None
    word_pairs: Annotated[bool, Meta(description="Also count pairs of adjacent words in spaced scripts.")] = (
        False
    )

    def __post_init__(self) -> None:
        if self.name not in ALGORITHMS:
            raise Misconfigured(f"there is no algorithm {self.name!r}; choose from {', '.join(ALGORITHMS)}")

    @property
    def name(self) -> str:
        return self.algorithm or DEFAULT_ALGORITHM

    @property
    def named(self) -> "Counting":
        """The same settings with the algorithm spelled out."""
        return replace(self, algorithm=self.name)


class Scoring(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """How counters become answers. Can change at any time, with no relearning."""

    alpha: Annotated[float, Meta(gt=0, le=1e6, description="Additive smoothing. `weighted` needs none.")] = (
        1.0
    )
    prior: Annotated[
        Literal["learned", "uniform"], Meta(description="Whether larger classes are more likely beforehand.")
    ] = "learned"
    min_probability: Annotated[
        float, Meta(ge=0, le=1, description="Give no class when the best one is less likely than this.")
    ] = 0.0


class Settings(Struct, frozen=True):
    counting: Counting = Counting()
    scoring: Scoring = Scoring()


@dataclass(frozen=True)
class Given:
    """The settings that a user stated. The rest come from the stored model, or are defaults for a new one."""

    counting: dict[str, Any] = field(default_factory=dict)
    scoring: dict[str, Any] = field(default_factory=dict)

    def new(self) -> Settings:
        return Settings(Counting(**self.counting), Scoring(**self.scoring))

    def adopt(self, stored: Settings) -> Settings:
        """The settings to use with a stored model. Raises `Misconfigured` if they would count differently."""
        counting = replace(stored.counting, **self.counting)
        differences = [
            f"--{name.replace('_', '-')} is {given}, but the model was made with {held}"
            for name in self.counting
            if (given := getattr(counting.named, name)) != (held := getattr(stored.counting.named, name))
        ]
        if differences:
            raise Misconfigured(
                f"{'; '.join(differences)}. Leave the setting out to use the model's, or name another model."
            )
        return Settings(counting, replace(stored.scoring, **self.scoring))


def fingerprint(settings: Counting | Scoring) -> str:
    return hashlib.sha256(msgspec.json.encode(settings, order="sorted")).hexdigest()[:8]
