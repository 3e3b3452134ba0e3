"""A model's settings. They are stored without their defaults, which makes the defaults part of the format."""

import hashlib
import math
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from streambayes.errors import Misconfigured

ALGORITHMS = {
    "weighted": "streambayes.algorithms.weighted.scoring:Weighted",
    "multinomial": "streambayes.algorithms.multinomial:Multinomial",
    "complement": "streambayes.algorithms.complement:Complement",
    "bernoulli": "streambayes.algorithms.bernoulli:Bernoulli",
    "fisher": "streambayes.algorithms.fisher:Fisher",
    "hidden": "streambayes.algorithms.cooccurrence.hidden:Hidden",
    "bags": "streambayes.algorithms.cooccurrence.bags:Bags",
    "mixed": "streambayes.algorithms.tabular.mixed:Mixed",
    "binned": "streambayes.algorithms.tabular.binned:Binned",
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
    precision: Annotated[
        float, Meta(gt=0, description="`mixed` and `binned` round a measurement to a multiple of this.")
    ] = 0.01
    attribute_precision: Annotated[
        dict[str, float], Meta(description="The precision of one attribute, as NAME=PRECISION.")
    ] = {}
    derive_precision: Annotated[
        Literal["if-coarse", "mean-gap", "never"],
        Meta(
            description="How attributes get their precisions: finer where a column would collapse, "
            "the mean gap between a file's values as in Weka's batch runs, or not at all."
        ),
    ] = "if-coarse"
    term_weights: Annotated[
        bool, Meta(description="`binned` reads numbers in `features` as sparse weights, such as TF-IDF.")
    ] = False

    def __post_init__(self) -> None:
        for precision in self.precision, *self.attribute_precision.values():
            if not 0 < precision < math.inf:
                raise Misconfigured(f"a precision must be a positive number, and {precision} is not")
        if self.name not in ALGORITHMS:
            raise Misconfigured(f"there is no algorithm {self.name!r}; choose from {', '.join(ALGORITHMS)}")

    @property
    def name(self) -> str:
        return self.algorithm or DEFAULT_ALGORITHM

    @property
    def named(self) -> Counting:
        """The same settings with the algorithm spelled out."""
        return replace(self, algorithm=self.name)

    def precision_of(self, attribute: str) -> float:
        return self.attribute_precision.get(attribute, self.precision)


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
    stem_length: Annotated[
        int,
        Meta(ge=0, le=100, description="`weighted` pools words that share so many first letters. 0 is off."),
    ] = 5
    refine: Annotated[
        bool, Meta(description="Whether `weighted` adds a correction that is fitted on the stored samples.")
    ] = True
    estimator: Annotated[
        Literal["normal", "kernel"],
        Meta(description="How `mixed` models a measurement: one bell curve, or one at each value seen."),
    ] = "normal"
    declared_values: dict[str, tuple[str, ...]] = {}
    """The values that a nominal attribute can take, whether or not a sample has them."""
    bins: Annotated[int, Meta(ge=1, le=500, description="The segments that `binned` cuts values into.")] = 10
    min_support: Annotated[
        float, Meta(gt=0, description="The samples that must hold all of a bag's features, under `bags`.")
    ] = 5.0
    min_confidence: Annotated[
        float, Meta(ge=0, le=1, description="A bag's least support, as a share of its commonest feature's.")
    ] = 0.3
    max_bag_size: Annotated[int, Meta(ge=2, le=5, description="The most features in a bag.")] = 3
    spam_class: Annotated[str, Meta(description="The class that `fisher` takes for spam.")] = "spam"
    spam_cutoff: Annotated[
        float, Meta(gt=0.5, le=1, description="`fisher` says spam at this score and above.")
    ] = 0.99
    ham_cutoff: Annotated[
        float, Meta(ge=0, lt=0.5, description="`fisher` says ham at this score and below.")
    ] = 0.45


class Settings(Struct, frozen=True):
    counting: Counting = Counting()
    scoring: Scoring = Scoring()


@dataclass(frozen=True)
class ModelOverrides:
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
