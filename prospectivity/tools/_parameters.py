"""Read a tool's parameters from its signature and docstring, and check values against them."""

import inspect
import math
import os
import re
import types
import typing
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from ..core.crs import as_wkt
from ..core.errors import Refusal
from ..formats.files import InputFile
from . import _shared_help
from ._types import Extent

INPUT_KINDS = ("raster", "vector", "table", "layer", "surface", "file")
_PLAIN_KINDS = {float: "number", int: "integer", bool: "boolean", str: "text", Extent: "extent"}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Parameter:
    """One parameter, as the catalogue lists it. See `Options` for the details."""

    name: str
    kind: str
    label: str
    help: str
    many: bool = False
    optional: bool = False
    advanced: bool = False
    default: Any = None
    choices: tuple[str, ...] | None = None
    minimum: float | None = None
    maximum: float | None = None
    parent: str | None = None
    numeric: bool | None = None
    geometry: tuple[str, ...] | None = None
    extensions: tuple[str, ...] | None = None
    by_default: bool | None = None
    layer: str | None = None

    @property
    def is_input(self) -> bool:
        return self.kind in INPUT_KINDS

    @property
    def is_output(self) -> bool:
        return self.kind.endswith("_out")

    def convert(self, value: Any, **reading: Any) -> Any:
        """The value that the tool gets, or a refusal. `reading` is the default encoding and decimal mark."""
        if value is None or (isinstance(value, str | list | tuple) and not len(value)):
            if not self.optional:
                raise Refusal(f"'{self.name}' ({self.label.lower()}) is required.")
            if not self.default or self.is_input:
                return [] if self.many and self.default is not None else self.default
            value = self.default
        if not self.many:
            return self._convert_one(value, reading)
        if isinstance(value, str) and self.kind in ("number", "integer", "choice"):
            value = re.split(r"[,;\s]+", value.strip())
        several = isinstance(value, Iterable) and not isinstance(value, str | dict)
        return [self._convert_one(item, reading) for item in (value if several else [value])]

    def _convert_one(self, value: Any, reading: dict[str, Any]) -> Any:
        if self.is_input:
            file = InputFile.parse(value, **reading)
            if not file.path.exists():
                raise Refusal(f"{file.path} does not exist. Check the path given for '{self.name}'.")
            return file
        if self.is_output:
            return self._output(value)
        if self.kind in ("number", "integer"):
            return self._number(value)
        if self.kind == "extent":
            return self._extent(value)
        if self.kind == "crs":
            return as_wkt(f"EPSG:{value}" if isinstance(value, int) else value)
        if self.kind in ("boolean", "choice"):
            allowed = {choice.casefold(): choice for choice in self.choices} if self.choices else _TRUTH
            if str(value).casefold() not in allowed:
                raise Refusal(f"'{self.name}' is '{value}', and must be one of: {', '.join(allowed)}.")
            return allowed[str(value).casefold()]
        return str(value)

    def _number(self, value: Any) -> float | int:
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = math.nan
        if not math.isfinite(number) or (self.kind == "integer" and number % 1):
            raise Refusal(f"'{self.name}' is '{value}', and must be a {'whole ' * (self.kind == 'integer')}number.")
        if self.minimum is not None and number < self.minimum:
            raise Refusal(f"'{self.name}' is {number:g}, and must be at least {self.minimum:g}.")
        if self.maximum is not None and number > self.maximum:
            raise Refusal(f"'{self.name}' is {number:g}, and must be at most {self.maximum:g}.")
        return int(number) if self.kind == "integer" else number

    def _output(self, value: Any) -> Path:
        if not isinstance(value, str | os.PathLike):
            raise Refusal(f"'{self.name}' must be a path, not {value!r}.")
        path = Path(value).absolute()
        if self.kind != "folder_out" and path.is_dir():
            raise Refusal(f"{path} is a folder. Give '{self.name}' a file name.")
        if self.extensions and path.suffix.lower()[1:] not in self.extensions:
            raise Refusal(f"'{self.name}' is {path.name}, and must end in .{' or .'.join(self.extensions)}.")
        return path

    def _extent(self, value: Any) -> Extent:
        if isinstance(value, Extent):
            return value
        box, _, crs = (value if isinstance(value, str) else ",".join(map(str, value))).partition("[")
        edges = [float(self._number(edge)) for edge in box.split(",")]
        if len(edges) != 4 or edges[0] >= edges[1] or edges[2] >= edges[3]:
            raise Refusal(f"'{self.name}' is '{value}', and must be xmin,xmax,ymin,ymax with each minimum the smaller.")
        return Extent(edges[0], edges[1], edges[2], edges[3], as_wkt(crs.strip().removesuffix("]")))


def as_json(value: Any) -> Any:
    """A parameter or a result as plain JSON values; NaN, which JSON lacks, becomes null."""
    if isinstance(value, InputFile):
        return value.as_json()
    if isinstance(value, Extent):
        return f"{value.x_min},{value.x_max},{value.y_min},{value.y_max}" + (f" [{value.crs}]" if value.crs else "")
    if is_dataclass(value):
        return as_json({each.name: getattr(value, each.name) for each in fields(value)})
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def split_docstring(function: Callable[..., Any]) -> tuple[str, dict[str, dict[str, str]]]:
    """A numpy-style docstring's opening text, and the entries of each of its sections."""
    text, *parts = re.split(r"^(\w+)\n-{3,}\n", inspect.getdoc(function) or "", flags=re.MULTILINE)
    sections: dict[str, dict[str, str]] = {}
    for title, body in zip(parts[::2], parts[1::2], strict=True):
        entries = re.findall(r"^(\w+).*\n((?:[ ]+.*\n?)+)", body, flags=re.MULTILINE)
        sections[title] = {name: " ".join(words.split()) for name, words in entries}
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in text.strip().split("\n\n")), sections


def read_parameters(function: Callable[..., Any]) -> list[Parameter]:
    """The first sentence of a parameter's entry in the docstring is its label, and the rest its help."""
    documented = _shared_help.PARAMETERS | split_docstring(function)[1].get("Parameters", {})
    hints = typing.get_type_hints(function, include_extras=True)
    parameters = []
    for name, declared in inspect.signature(function).parameters.items():
        if name not in documented:
            raise TypeError(f"The docstring of {function.__name__} does not describe '{name}'.")
        label, _, rest = documented[name].partition(". ")
        optional = declared.default is not inspect.Parameter.empty
        default = as_json(declared.default) if optional else None
        details = _details(hints[name])
        parameters.append(
            Parameter(name, label=label.removesuffix("."), help=rest, optional=optional, default=default, **details)
        )
    return parameters


def read_results(function: Callable[..., Any]) -> list[dict[str, str]]:
    """The fields of the dataclass that a tool returns, described under Returns."""
    returned = typing.get_type_hints(function)["return"]
    if not is_dataclass(returned):
        return []
    documented = _shared_help.RESULTS | split_docstring(function)[1].get("Returns", {})
    results = []
    for name, hint in typing.get_type_hints(returned, include_extras=True).items():
        details = _details(hint)
        kind = "text" if details.get("many") else details["kind"]
        results.append({"name": name, "kind": kind, "help": documented.get(name, "")})
    return results


def _details(hint: Any) -> dict[str, Any]:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        given = {key: value for options in arguments[1:] for key, value in vars(options).items() if value is not None}
        return _details(arguments[0]) | given
    if origin in (typing.Union, types.UnionType):
        return _details(next(argument for argument in arguments if argument is not type(None)))
    if origin in (Sequence, list, tuple):
        return _details(arguments[0]) | {"many": True}
    if origin is Literal:
        return {"kind": "choice", "choices": arguments}
    return {"kind": _PLAIN_KINDS.get(hint, "text")}
