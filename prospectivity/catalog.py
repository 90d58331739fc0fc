"""Describe every tool for QGIS and for the manual. `python -m prospectivity.catalog` rewrites both files."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from . import tools
from .tools._declare import GROUPS, Tool

CATALOG = Path(__file__).with_name("catalog.json")
REFERENCE = Path(__file__).parents[1] / "docs" / "tools.md"
_KINDS = {"layer": "raster or features", "vector": "features", "band": "layer name or number", "boolean": "yes or no"}


def build() -> dict[str, Any]:
    """The catalogue, with groups and their tools in the order of the work."""
    declared: list[Tool] = [getattr(tools, name) for name in tools.tool_modules()]
    declared.sort(key=lambda tool: (list(GROUPS).index(tool.group), tool.name))
    groups = [{"id": group, "title": title} for group, title in GROUPS.items()]
    return dict(json.loads(json.dumps({"groups": groups, "tools": [_entry(tool) for tool in declared]})))


def _entry(tool: Tool) -> dict[str, Any]:
    described = {key: getattr(tool, key) for key in ("name", "title", "group", "dimensions", "tags", "summary", "help")}
    parameters = [
        {key: value for key, value in asdict(parameter).items() if value is not None or key == "default"}
        for parameter in tool.parameters
    ]
    return described | {"parameters": parameters, "results": tool.results}


def reference_page(catalog: dict[str, Any]) -> str:
    """The tool reference, in Markdown."""
    lines = [
        "# Tool reference",
        "",
        "Generated from the tools' declarations by `make catalog`. A tool is `prospectivity:NAME` (2D) or",
        "`prospectivity3d:NAME` (3D) in Processing, with its parameters in upper case; `prospectivity.tools.NAME()` in",
        "Python; and `prospectivity NAME` in a shell, with hyphens for underscores. Tools that read tables also take",
        "`encoding` and `decimal`, and those that write a raster take `scheduler`.",
    ]
    for group in catalog["groups"]:
        lines += ["", f"## {group['title']}"]
        for tool in (tool for tool in catalog["tools"] if tool["group"] == group["id"]):
            where = " and ".join(tool["dimensions"]).upper()
            lines += ["", f"### {tool['name']}", "", f"**{tool['title']}** ({where}). {tool['summary']}"]
            lines += ["", tool["help"], "", "| Parameter | Takes | Default | Meaning |", "|---|---|---|---|"]
            lines += [_row(p) for p in tool["parameters"] if p["name"] not in ("encoding", "decimal", "scheduler")]
            if tool["results"]:
                lines += ["", "Results:", "", *(f"- `{each['name']}`: {each['help']}" for each in tool["results"])]
    return "\n".join(lines) + "\n"


def _row(parameter: dict[str, Any]) -> str:
    kind = _KINDS.get(parameter["kind"], parameter["kind"].replace("_out", " to write"))
    takes = ", ".join(f"`{choice}`" for choice in parameter.get("choices", ())) or kind
    default = "" if parameter["default"] in (None, []) else f"`{json.dumps(parameter['default'])}`"
    meaning = f"{parameter['label']}. {parameter['help']}".strip().replace("|", "\\|")
    cells = f"`{parameter['name']}`", takes + " (several)" * parameter["many"]
    return f"| {' | '.join(cells)} | {default if parameter['optional'] else 'required'} | {meaning} |"


if __name__ == "__main__":
    current = build()
    CATALOG.write_text(json.dumps(current, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    REFERENCE.write_text(reference_page(current), encoding="utf-8")
