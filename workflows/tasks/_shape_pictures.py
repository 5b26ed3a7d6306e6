"""Pictures of contacts, reconstructions and true shapes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

# A title, then contact points, a reconstruction and, if it is known, the truth: each (n, 3) m in one frame.
Panel = tuple[str, np.ndarray, np.ndarray, np.ndarray | None]

_MOST_COLUMNS = 6
_TURN, _TILT = np.radians(35), np.radians(20)
_RIGHT = np.array([np.cos(_TURN), np.sin(_TURN), 0])
_AWAY = np.array([-np.sin(_TURN) * np.cos(_TILT), np.cos(_TURN) * np.cos(_TILT), -np.sin(_TILT)])
_VIEW = np.array([_RIGHT, np.cross(_RIGHT, _AWAY), _AWAY])


def shape_figure(panels: Sequence[Panel]) -> Figure:
    """For each object, its contacts in red on the reconstruction in blue, and beside them the truth in grey."""
    columns = min(len(panels), _MOST_COLUMNS)
    rows = -(-len(panels) // columns)
    side = 4.2 if len(panels) == 1 else 2.4
    figure = Figure(figsize=(side * columns, 0.9 * side * rows), dpi=100, layout="constrained")
    for number, (title, contacts, cloud, truth) in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, number, aspect="equal")
        seen = cloud @ _VIEW.T
        layers = [(seen, "Blues_r")]
        if truth is not None:
            beside = truth @ _VIEW.T
            layers.append((beside - (beside[:, 0].min() - seen[:, 0].max() - 0.015, 0, 0), "Greys_r"))
        for points, shades in layers:
            x, y, depth = points[np.argsort(-points[:, 2])].T
            axes.scatter(x, y, s=side, c=depth, cmap=shades, vmax=depth.max() + 0.4 * np.ptp(depth), linewidths=0)
        axes.scatter(*(contacts @ _VIEW[:2].T).T, s=2 * side, color="#d62728", linewidths=0)
        axes.set_title(title, fontsize=9, parse_math=False)
        axes.set_axis_off()
    return figure
