"""A sheet of mode shapes: the surface, displaced and coloured by how far it moves."""

from pathlib import Path

import numpy as np
import trimesh
from matplotlib import colormaps
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation

from ..errors import unknown_name
from ..twin.modes.sampling import normals_and_areas
from .modes import FoundModes

_MOST_DRAWN = 12
_COLUMNS = 4
_SWING = 0.05  # of the object's size
_VIEW = Rotation.from_euler("zx", (-30, -62), degrees=True).as_matrix()


def draw_modes(found: FoundModes, path: str | Path) -> None:
    """Draw the lowest twelve modes, in the picture format that the suffix of `path` names."""
    path = Path(path)
    formats = FigureCanvasBase.get_supported_filetypes()
    if path.suffix[1:].lower() not in formats:
        raise unknown_name("picture format", path.suffix, (f".{name}" for name in ("png", "jpg", "svg", "pdf")))
    surface = found.model.surface
    size = np.ptp(surface.vertices, axis=0).max()
    vertices, faces = trimesh.remesh.subdivide_to_size(surface.vertices, surface.faces, size / 18)[:2]
    count = min(len(found.frequencies_hz), _MOST_DRAWN)
    shapes = found.basis.displacements(vertices)[..., :count]
    columns, rows = min(count, _COLUMNS), -(-count // _COLUMNS)
    figure = Figure(figsize=(2.8 * columns, 3 * rows), dpi=100)
    seen = vertices @ _VIEW.T
    middle, reach = (seen.min(axis=0) + seen.max(axis=0)) / 2, np.ptp(seen[:, :2], axis=0).max() / 2 + _SWING * size
    for mode in range(count):
        amounts = np.linalg.norm(shapes[..., mode], axis=1)
        corners = (seen - middle + shapes[..., mode] @ _VIEW.T * (_SWING * size / amounts.max()))[faces]
        normals = normals_and_areas(corners)[0]
        light = 0.55 + 0.45 * np.abs(normals @ (-0.36, 0.48, 0.8))
        colours = colormaps["viridis"](amounts[faces].mean(axis=1) / amounts.max())[:, :3] * light.clip(0, 1)[:, None]
        order = np.argsort(corners[..., 2].mean(axis=1))
        axes = figure.add_subplot(rows, columns, mode + 1, xlim=(-reach, reach), ylim=(-reach, reach), aspect=1)
        patches = list(corners[order, :, :2])
        axes.add_collection(PolyCollection(patches, color=colours[order], linewidth=0.3, rasterized=True))
        axes.set_title(f"{mode + 1}: {found.frequencies_hz[mode]:,.0f} Hz")
        axes.set_axis_off()
    figure.tight_layout()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)
