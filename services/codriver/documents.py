"""YAML and JSON files, checked against a model. Errors name the file, and the line or field."""

import json
import re
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from codriver import files, limits
from codriver.errors import BadInput, explain

Model = TypeVar("Model", bound=BaseModel)
NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # No path, database or reply can hold these.


def read_json(path: Path, model: type[Model]) -> Model:
    try:
        return model.model_validate_json(files.read_text(path, limits.DOCUMENT_BYTES))
    except ValidationError as error:
        raise BadInput(f"{path}: {explain(error)}") from error


def parse_json_as_text(path: Path, text: str) -> Any:
    """Numbers keep their spelling, so 1.50 stays 1.50."""
    try:
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise BadInput(f"{path}, line {error.lineno}, column {error.colno}: {error.msg}") from error
    except RecursionError as error:
        raise BadInput(f"{path}: nested too deeply") from error


class YamlFile:
    """A YAML file whose scalars are all text, so `no` and `01223` stay as they were typed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[tuple[int | str, ...], int] = {}
        text = files.read_text(path, limits.YAML_BYTES)
        self._nodes_left = limits.YAML_BYTES // 2  # Aliases must not multiply a file past this.
        try:
            root = yaml.compose(text, Loader=yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            line = mark.line + 1 if mark else 1
            braces = mark is not None and "{" in (mark.get_snippet() or "")
            advice = "; put quotes around text that starts with {" if braces else ""
            problem = f"{error.problem or error.context}{advice}"
            raise BadInput(f"{path}, line {line}: {problem}") from error
        except yaml.YAMLError as error:
            raise BadInput(f"{path}: {error}") from error
        except (ValueError, OverflowError) as error:  # Such as the escape \UFFFFFFFF.
            raise BadInput(f"{path}: an escape or a version number is out of range") from error
        except RecursionError as error:
            raise BadInput(f"{path}: nested deeper than {limits.YAML_DEPTH} levels") from error
        self.content = {} if root is None else self._plain(root, ())

    def validate(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.content)
        except ValidationError as error:
            raise self.error(error.errors()[0]["loc"], explain(error)) from error

    def error(self, location: tuple[int | str, ...], problem: str) -> BadInput:
        while location and location not in self._lines:
            location = location[:-1]
        return BadInput(f"{self.path}, line {self._lines.get(location, 1)}: {problem}")

    def _text(self, scalar: yaml.Node, at: tuple[int | str, ...]) -> str:
        if found := NOT_TEXT.search(scalar.value):
            problem = f"the escape \\u{ord(found[0]):04x} is not text; type the character itself"
            raise self.error(at, problem)
        return str(scalar.value)

    def _plain(self, node: yaml.Node, at: tuple[int | str, ...]) -> Any:
        self._lines.setdefault(at, node.start_mark.line + 1)
        self._nodes_left -= 1
        if len(at) > limits.YAML_DEPTH:
            raise self.error(at, f"nested deeper than {limits.YAML_DEPTH} levels")
        if self._nodes_left < 0:
            raise self.error(at, "its aliases expand past the size limit")
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(child, (*at, index)) for index, child in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return self._text(node, at)
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.error(at, "a key must be text; put quotes around a value with {braces}")
            here = (*at, self._text(key, at))
            self._lines[here] = key.start_mark.line + 1
            if key.value in mapping:
                raise self.error(here, f"'{key.value}' is given twice")
            mapping[key.value] = self._plain(value, here)
        return mapping
