"""Settings from flags, variables and a TOML file, in that order. All three are made from the groups' fields."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

import msgspec
from msgspec import Struct

from streambayes.errors import Misconfigured
from streambayes.files.settings import ModelFile, Reading
from streambayes.model.settings import Counting, ModelOverrides, Scoring
from streambayes.settings import Answering, ExternalTopics, Mappings, Services, WorkerSettings

GROUPS: tuple[type[Struct], ...] = (
    Services,
    WorkerSettings,
    Counting,
    Scoring,
    Answering,
    ExternalTopics,
    Mappings,
    Reading,
    ModelFile,
)
_KINDS = {"int": "a whole number", "float": "a number", "bool": "true or false"}
PREFIX = "STREAMBAYES_"
CONFIG_VARIABLE = f"{PREFIX}CONFIG"
# Kubernetes adds such variables to every pod for a Service whose name starts with "streambayes".
_SERVICE_LINK = re.compile(rf"{PREFIX}(\w+_)?(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT_\d+_(TCP|UDP)(_\w+)?)")


class Setting(NamedTuple):
    name: str
    type: Any
    default: Any
    help: str | None
    """A setting with no help has no flag."""

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def shape(self) -> Any:
        """The type without its constraints and without None."""
        bare = get_args(self.type)[0] if get_origin(self.type) is Annotated else self.type
        return get_args(bare)[0] if type(None) in get_args(bare) and get_origin(bare) is not Literal else bare

    @property
    def repeats(self) -> bool:
        return get_origin(self.shape) in (dict, tuple)

    def parse(self, value: Any, where: str) -> Any:
        """Check a value. A table may come as NAME=VALUE texts, and a list of one as its item."""
        if self.repeats and isinstance(value, str):
            value = [value]
        if get_origin(self.shape) is dict and isinstance(value, list | tuple):
            if not all(isinstance(pair, str) and "=" in pair for pair in value):
                raise Misconfigured(f"{where} must be written NAME=VALUE")
            pairs, value = value, {}
            for name, _, text in (pair.partition("=") for pair in pairs):
                if value.setdefault(name.strip(), text) != text:
                    raise Misconfigured(f"{where} gives `{name.strip()}` two values: keep one")
        if self.shape == dict[str, str] and isinstance(value, dict):
            value = dict(_flattened(value))
        try:
            return msgspec.convert(value, self.type, strict=False)
        except msgspec.ValidationError as error:
            raise Misconfigured(f"{where} is not valid: {self._wanted(str(error))}") from None

    def _wanted(self, error: str) -> str:
        """What would be right, in place of msgspec's words where those are about Python's types."""
        if get_origin(self.shape) is Literal:
            return f"choose from {', '.join(get_args(self.shape))}"
        if self.name == "model":
            return "a name is up to 200 ASCII letters, digits, points, hyphens and underscores"
        for kind, words in _KINDS.items():
            error = re.sub(rf"^Expected `{kind}( \| null)?`(, got `\w+`)?", f"give {words}", error)
        return error


def settings_of(*groups: type[Struct]) -> Iterator[Setting]:
    for group in groups:
        for field in msgspec.structs.fields(group):
            meta = get_args(field.type)[1] if get_origin(field.type) is Annotated else None
            default = None if field.default is msgspec.NODEFAULT else field.default
            yield Setting(field.name, field.type, default, meta.description if meta else None)


class Config:
    """The settings that the user gave. One file or environment can serve every command."""

    def __init__(self, flags: Mapping[str, Any], path: Path | None) -> None:
        known = {setting.name: setting for setting in settings_of(*GROUPS)}
        self._values: dict[str, Any] = {}
        for name, value, where in (
            *_file(path),
            *_variables(known),
            *((n, v, known[n].flag) for n, v in flags.items()),
        ):
            if name not in known:
                raise Misconfigured(f"{where} is not a setting{_suggestion(name, known)}")
            parsed, lower = known[name].parse(value, where), self._values.get(name)
            self._values[name] = lower | parsed if isinstance(lower, dict) else parsed

    def __getitem__[AnyGroup: Struct](self, group: type[AnyGroup]) -> AnyGroup:
        return group(**self.stated(group))

    def stated(self, group: type[Struct]) -> dict[str, Any]:
        return {name: self._values[name] for name in group.__struct_fields__ if name in self._values}

    @property
    def overrides(self) -> ModelOverrides:
        """The model's settings, as far as they were stated."""
        return ModelOverrides(self.stated(Counting), self.stated(Scoring))


def _file(path: Path | None) -> Iterator[tuple[str, Any, str]]:
    if path is None:
        return
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise Misconfigured(f"cannot read {path} as TOML in UTF-8: {error}") from None
    for key, value in table.items():
        yield key.replace("-", "_"), value, f"`{key}` in {path}"


def _variables(known: Mapping[str, Setting]) -> Iterator[tuple[str, Any, str]]:
    """A setting that repeats takes one value a line."""
    for variable, text in os.environ.items():
        is_link = _SERVICE_LINK.fullmatch(variable) or (variable.endswith("_PORT") and "://" in text)
        if text and variable.startswith(PREFIX) and variable != CONFIG_VARIABLE and not is_link:
            name = variable.removeprefix(PREFIX).lower()
            lines = [line.strip() for line in text.splitlines() if line.strip()]
            yield name, lines if name in known and known[name].repeats else text, variable


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """TOML reads `sasl.username = 1` as nested tables and a number, where Kafka means one name and a text."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _suggestion(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(known), 1)
    return f"; did you mean {close[0]}?" if close else ""
