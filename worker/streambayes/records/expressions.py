"""JMESPath expressions as functions of a record and its Kafka key.

The library parses them, and interprets their rare parts. The parts that most mappings are made of become
closures, which halve the time that a nested record takes to decode and map.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import jmespath
import msgspec
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.functions import Functions
from jmespath.visitor import TreeInterpreter

from streambayes.errors import BadRecord, Cause, Misconfigured
from streambayes.records.nesting import check_structure, too_deep

_REGISTRY_FRAME = re.compile(rb'\x00.{4}(?=[{"])', re.DOTALL)
_FALSE: tuple[Any, ...] = ("", [], {})

_Node = dict[str, Any]
_Step = Callable[[Any], Any]


class Expression:
    """One thread at a time may use it. `option` is how errors refer to it."""

    def __init__(self, source: str, option: str) -> None:
        try:
            tree = jmespath.compile(source).parsed
        except JMESPathError as error:
            raise Misconfigured(
                f"{option} is not valid JMESPath. Put 'text' in single quotes, \"unusual names\" in double "
                f"quotes and `numbers` in backticks.\n{error}"
            ) from None
        nodes = list(_walk(tree))
        called = {node["value"] for node in nodes if node["type"] == "function_expression"}
        if unknown := sorted(called - _Functions.FUNCTION_TABLE.keys()):
            raise Misconfigured(f"{option}: JMESPath has no function {unknown[0]}().")
        self.names: set[str] = {node["value"] for node in nodes if node["type"] == "field"}
        self.reads_key = "key" in called
        self._option = option
        self._functions = _Functions()
        self._interpreter = TreeInterpreter(jmespath.Options(custom_functions=self._functions))
        self._step = self._compile(tree)

    def evaluate(self, record: dict[str, Any], key: bytes | None) -> Any:
        """Raises `BadRecord`."""
        self._functions.key = key
        try:
            return self._step(record)
        except RecursionError:
            raise too_deep() from None
        except JMESPathTypeError as error:  # its own message prints the value, however large or deep
            wanted = " or ".join(error.expected_types)
            problem = f"{error.function_name}() takes {wanted}, not {error.actual_type}"
        except (ValueError, TypeError, OverflowError, msgspec.DecodeError) as error:
            problem = str(error)
        raise BadRecord(Cause.INVALID_FIELD, f"{self._option} failed on this record: {problem}")

    def _compile(self, node: _Node) -> _Step:
        match node["type"], node.get("value"), node["children"]:
            case "identity" | "current", _, _:
                return lambda value: value
            case "literal", constant, _:
                return lambda value: constant
            case "field", name, _:
                return lambda value: value.get(name) if type(value) is dict else None
            case "index", int(at), _:
                return lambda value: (
                    value[at] if type(value) is list and -len(value) <= at < len(value) else None
                )
            case "subexpression" | "index_expression" | "pipe", _, children:
                return _chain(*map(self._compile, children))
            case "comparator", "eq" | "ne" as operator, [left, {"type": "literal", "value": str(text)}]:
                get, wanted = self._compile(left), operator == "eq"
                return lambda value: (get(value) == text) is wanted
            case "or_expression", _, children:
                first, second = map(self._compile, children)
                return lambda value: found if is_true(found := first(value)) else second(value)
            case "and_expression", _, children:
                first, second = map(self._compile, children)
                return lambda value: second(value) if is_true(found := first(value)) else found
            case "multi_select_list", _, children:
                parts = list(map(self._compile, children))
                return lambda value: None if value is None else [part(value) for part in parts]
            case "flatten", _, [child]:
                return _chain(self._compile(child), _flatten)
            case "projection", _, children:
                return _projection(*map(self._compile, children))
        return lambda value: self._interpreter.visit(node, value)


def is_true(value: Any) -> bool:
    """Truth as JMESPath has it, where 0 is true."""
    return value is True or not (value is None or value is False or value in _FALSE)


def key_value(key: bytes | None) -> Any:
    """A Kafka key's value if it is a JSON object or has Schema Registry's framing, and otherwise its text.

    Raises `ValueError` if it is none of these, and `BadRecord` past a limit.
    """
    if key is None:
        return None
    if frame := _REGISTRY_FRAME.match(key):
        return _parsed(key[frame.end() :])
    if key.startswith(b"{"):
        with suppress(msgspec.DecodeError):
            return _parsed(key)
    return key.decode()


def _parsed(json: bytes) -> Any:
    check_structure(json)
    return msgspec.json.decode(json)


class _Functions(Functions):  # type: ignore[misc]
    """JMESPath's functions, and `key()`."""

    key: bytes | None = None

    @jmespath.functions.signature()  # type: ignore[untyped-decorator]
    def _func_key(self) -> Any:
        return key_value(self.key)


def _chain(first: _Step, *others: _Step) -> _Step:
    if not others:
        return first
    rest = _chain(*others)
    return lambda value: rest(first(value))


def _projection(base: _Step, each: _Step) -> _Step:
    def project(value: Any) -> list[Any] | None:
        items = base(value)
        return [found for found in map(each, items) if found is not None] if type(items) is list else None

    return project


def _flatten(items: Any) -> list[Any] | None:
    if type(items) is not list:
        return None
    return [inner for item in items for inner in (item if type(item) is list else (item,))]


def _walk(node: Any) -> Iterator[_Node]:
    if isinstance(node, dict):  # a slice's children are numbers
        yield node
        for child in node["children"]:
            yield from _walk(child)
