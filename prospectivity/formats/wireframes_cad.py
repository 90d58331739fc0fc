"""DXF and VTK wireframes, through ezdxf and PyVista."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..surfaces.mesh import Mesh, concatenate, from_faces
from .files import InputFile


def read_dxf(file: InputFile) -> list[Mesh]:
    """A mesh for each DXF layer, from its 3DFACE, polyface, polygon mesh and MESH entities, in blocks or not."""
    import ezdxf
    from ezdxf.disassemble import recursive_decompose

    layers: dict[str, list[list[Any]]] = defaultdict(list)
    try:
        for entity in recursive_decompose(ezdxf.readfile(file.path).modelspace()):
            for face in _faces(entity):
                layers[entity.dxf.layer].append(list(dict.fromkeys(corner.xyz for corner in face)))
    except (ezdxf.DXFError, OSError, RecursionError, AttributeError, AssertionError) as error:
        raise ValueError(error) from error
    meshes = []
    for name, faces in layers.items():
        ends = np.cumsum([len(face) for face in faces]).tolist()
        indices = (range(end - len(face), end) for face, end in zip(faces, ends, strict=True))
        vertices = np.array([corner for face in faces for corner in face], float)
        meshes.append(from_faces("" if name == "0" else name, vertices, indices))
    return meshes


def _faces(entity: Any) -> Iterator[Sequence[Any]]:
    from ezdxf.render import MeshBuilder

    kind = entity.dxftype()
    if kind == "3DFACE":
        yield entity.wcs_vertices()
    elif kind == "MESH":
        yield from MeshBuilder.from_mesh(entity).faces_as_vertices()
    elif kind == "POLYLINE" and (entity.is_poly_face_mesh or entity.is_polygon_mesh):
        yield from MeshBuilder.from_polyface(entity).faces_as_vertices()


def write_dxf(path: Path, meshes: Sequence[Mesh]) -> None:
    from ezdxf.addons import r12writer

    with r12writer(path) as drawing:
        for mesh in meshes:
            layer = re.sub(r"[^\w-]", "_", mesh.name, flags=re.ASCII) or "0"
            for corners in mesh.corners.tolist():
                drawing.add_3dface(corners, layer=layer)


def read_vtk(file: InputFile) -> list[Mesh]:
    """Polygons and strips or, for a mesh of volume cells, its skin."""
    import pyvista

    with pyvista.VtkErrorCatcher(send_to_logging=False) as caught, pyvista.vtk_verbosity("off"):
        try:
            dataset = pyvista.read(file.path)
        except (OSError, RuntimeError) as error:
            raise ValueError(error) from error
    if caught.events:
        raise ValueError(caught.events[0].alert)
    if not isinstance(dataset, pyvista.PolyData):
        dataset = dataset.extract_surface(algorithm="dataset_surface")
    if dataset.n_faces and np.max(dataset.GetPolys().GetConnectivityArray()) >= dataset.n_points:
        raise ValueError("a face uses a vertex that is not in the file")
    surface = dataset.triangulate()
    return [Mesh("", np.array(surface.points, float), np.array(surface.regular_faces, np.int64).reshape(-1, 3))]


def as_polydata(mesh: Mesh) -> Any:
    import pyvista

    return pyvista.PolyData.from_regular_faces(mesh.vertices, mesh.triangles)


def write_vtk(path: Path, meshes: Sequence[Mesh]) -> None:
    surface = as_polydata(concatenate("", meshes))
    surface.cell_data["object"] = np.repeat(np.arange(len(meshes)), [len(mesh.triangles) for mesh in meshes])
    surface.save(path)
