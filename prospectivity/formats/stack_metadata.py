"""The JSON in a stack's GeoTIFF that says what its bands are."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from ..core.errors import Refusal
from ..core.grid import Grid
from ..core.provenance import Source
from ..core.run import current_run
from ..core.stack import Layer, sources_of

TAG = "PROSPECTIVITY"
VERSION = 1


def layers_as_json(layers: Sequence[Layer]) -> dict[str, Any]:
    """Layers and, once each, their sources."""
    sources = sources_of(layers)
    described = [vars(layer) | {"sources": [sources.index(source) for source in layer.sources]} for layer in layers]
    return {"layers": described, "sources": [asdict(source) for source in sources]}


def layers_from_json(record: dict[str, Any]) -> list[Layer]:
    sources = [Source(**source | {"sketch": tuple(source["sketch"])}) for source in record["sources"]]
    return [
        Layer(
            **layer
            | {"categories": {int(code): name for code, name in layer["categories"].items()}}
            | {"sources": tuple(sources[i] for i in layer["sources"])}
        )
        for layer in record["layers"]
    ]


def encode(grid: Grid, layers: Sequence[Layer]) -> str:
    levels = {"z_min": grid.z_min, "cell_height": grid.cell_height, "levels": grid.levels}
    record = {"version": VERSION, **levels, **layers_as_json(layers), "recipe": current_run().recipe()}
    return json.dumps(record, default=lambda number: number.item())


def decode(text: str, name: str, plan: Grid, bands: int) -> tuple[Grid, list[Layer]] | None:
    """The grid and layers; None for a map from which another program has taken bands but kept the tag."""
    try:
        record = json.loads(text)
        if record["version"] > VERSION:
            raise Refusal(f"{name} is a version {record['version']} stack, from a later release. Update the plugin.")
        grid = replace(plan, **{key: record[key] for key in ("z_min", "cell_height", "levels")})
        layers = layers_from_json(record)
    except (json.JSONDecodeError, LookupError, TypeError) as error:
        raise Refusal(f"The description of the layers in {name} is damaged. Make the stack again.") from error
    if len(layers) * grid.levels == bands:
        return grid, layers
    if grid.is_3d and bands > 1:
        raise Refusal(f"{name} has lost some bands of its voxel model. Use the file as it was written.")
    return None
