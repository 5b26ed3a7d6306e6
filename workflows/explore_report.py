"""The page that shows one exploration."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..assets.clouds import face_classes
from ..assets.materials import CLASS_COLOURS, MATERIAL_CLASSES
from ..rig.primitives import Probe, Tap
from ..rig.streams import SAMPLE_RATE
from .explore import Exploration, Step
from .pages import image_address, sound_address, sound_picture_address, write_page

_TAPS_SHOWN = 9
_LONG_SOUNDS_SHOWN = 12


def write_report(exploration: Exploration, path: Path) -> Path:
    sounds = _taps(exploration) + _long_sounds(exploration)
    return write_page(
        path,
        "explore.html",
        title=exploration.name + (f" with {exploration.contents}" if exploration.contents else ""),
        facts=exploration.summary(),
        seed=exploration.seed,
        picture=None if exploration.picture is None else image_address(exploration.picture),
        scene=_scene(exploration, [sound["point"] for sound in sounds if "point" in sound]),
        sounds=sounds,
        answers=exploration.perceived.rows,
        clouds=_clouds(exploration),
        refusals=[(number, step) for number, step in enumerate(exploration.steps, 1) if step.refusal],
    )


def _contacts(exploration: Exploration) -> list[tuple[int, Step, int]]:
    """Step number, step and finger of each contact made while the object stood on its base."""
    return [
        (number, step, int(finger))
        for number, step in enumerate(exploration.steps, 1)
        if step.primitive.name not in ("shake", "listen")
        for finger in np.flatnonzero(step.observation["contact"])
    ]


def _taps(exploration: Exploration) -> list[dict[str, Any]]:
    """A spread of the strikes that takes each material touched in turn."""
    by_material: dict[str, list[tuple[int, Step, int]]] = {}
    for number, step, finger in _contacts(exploration):
        if isinstance(step.primitive, Tap | Probe) and "audio" in step.observation:
            by_material.setdefault(step.true_materials[finger] if step.true_materials else "", []).append(
                (number, step, finger)
            )
    shown = []
    for material, taps in by_material.items():
        count = min(max(_TAPS_SHOWN // len(by_material), 1), len(taps))
        for index in np.linspace(0, len(taps) - 1, count).round().astype(int):
            number, step, finger = taps[index]
            what = f"{step.primitive.name} from the {asdict(step.primitive)['side']}"
            caption = f"Step {number}: {what}, finger {finger + 1}" + (f", on {material}" if material else "")
            point = step.observation["contact_points"][finger]
            shown.append({**_sound(caption, step.observation["audio"][finger]), "point": point})
    return shown


def _long_sounds(exploration: Exploration) -> list[dict[str, Any]]:
    shown = []
    for number, step in enumerate(exploration.steps, 1):
        if step.sound is not None and len(shown) < _LONG_SOUNDS_SHOWN:
            channel, values = int(step.sound.std(axis=1).argmax()), asdict(step.primitive)
            detail = values.get("motion") or values.get("cue") or values.get("side") or "nothing asked"
            caption = f"Step {number}: {step.primitive.name} ({detail}), channel {channel + 1}"
            shown.append(_sound(caption, step.sound[channel]))
    return shown


def _sound(caption: str, samples: np.ndarray) -> dict[str, Any]:
    return {
        "caption": caption,
        "picture": sound_picture_address(samples, SAMPLE_RATE),
        "audio": sound_address(samples, SAMPLE_RATE),
    }


def _scene(exploration: Exploration, marked: list[np.ndarray]) -> dict[str, Any] | None:
    """What the page draws in 3D, in tenths of a millimetre in the arm's base frame."""
    points = [step.observation["contact_points"][finger] for _, step, finger in _contacts(exploration)]
    scene = {"contacts": _whole(points), "marked": _whole(marked), "vertices": [], "faces": [], "classes": []}
    model, pose = exploration.model, exploration.object_pose
    legend = {}
    if model is not None and pose is not None:
        classes = face_classes(model)
        scene["vertices"] = _whole(model.surface.vertices @ pose[:3, :3].T + pose[:3, 3])
        scene["faces"], scene["classes"] = model.surface.faces.tolist(), classes.tolist()
        legend = {MATERIAL_CLASSES[label]: CLASS_COLOURS[MATERIAL_CLASSES[label]] for label in np.unique(classes)}
    elif not points:
        return None
    return {**scene, "colours": [CLASS_COLOURS[name] for name in MATERIAL_CLASSES], "legend": legend}


def _clouds(exploration: Exploration) -> list[dict[str, Any]]:
    """The reconstructed surface painted with the predicted materials, and the true one."""
    found, shown = exploration.perceived, []
    pairs = ("Predicted", found.cloud, found.cloud_materials), ("True", found.true_cloud, found.true_materials)
    for caption, points, materials in pairs:
        if points is not None:
            names = ["unknown"] * len(points) if materials is None else materials.tolist()
            legend = {name: CLASS_COLOURS.get(name, (130, 130, 130)) for name in sorted(set(names))}
            classes = [list(legend).index(name) for name in names]
            scene = {"vertices": _whole(points), "classes": classes, "colours": list(legend.values()), "legend": legend}
            shown.append({"caption": caption, "scene": {**scene, "faces": [], "contacts": [], "marked": []}})
    return shown


def _whole(points: Any) -> list[list[int]]:
    return np.rint(np.reshape(points, (-1, 3)) * 1e4).astype(int).tolist()
