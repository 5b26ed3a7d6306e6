"""Copy a data set, giving its taps material labels."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ..assets import materials
from ..assets.clouds import labelled_cloud
from ..assets.loading import ObjectSource, ObjectSpec, load_object, objects_by_name
from ..assets.objects import ObjectModel
from ..errors import InputError, unknown_name
from ..recordings import DatasetWriter, Episode, EpisodeInfo, open_dataset
from ..recordings.importers.sources import folded
from ..recordings.labelling import register

# A shaken object has left its base, so those contacts say nothing of where it stood.
_MOVING_PRIMITIVES = ("shake", "release")


@dataclass
class LabelReport:
    """`fits` has an entry for each episode placed on a model, and `materials` counts labelled contacts."""

    out: str
    episodes: int = 0
    labelled_episodes: int = 0
    materials: dict[str, int] = field(default_factory=dict)
    fits: list[dict[str, Any]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class _Labelled:
    info: EpisodeInfo
    arrays: dict[str, Any]
    materials: Mapping[int, np.ndarray] | None = None  # by step; None keeps the episode's own


def label_dataset(
    dataset: str | Path,
    out: str | Path,
    *,
    model: ObjectSource | None = None,
    material: str | None = None,
    only: str | None = None,
    base_height: float | None = None,
    yaw: float | None = None,
    progress: bool = False,
) -> LabelReport:
    """Write `dataset` to `out`, labelled from a `model` or with one `material`.

    `model` is one object, or a folder or YAML library whose objects are matched to the episodes' by name.
    `only` names the one object or episode to label. Whatever is not labelled is copied as it is.
    `base_height` (m) defaults to that of the rig which made the episode, and `yaw` (rad) is a rough one.
    """
    if (model is None) == (material is None):
        raise InputError("name a labelled object or mesh, or give one --material for the whole object")
    episodes = open_dataset(dataset)
    chosen = [episode for episode in episodes if only in (None, episode.info.object, episode.key)]
    if not chosen:
        names = episodes.objects or [episode.key for episode in episodes]
        raise unknown_name("object", only, names) if only else InputError(f"{dataset} has no episodes")
    objects = sorted({episode.info.object for episode in chosen})
    library = _library(model)
    if library is None and len(objects) > 1:
        raise InputError(
            f"{dataset} holds {len(objects)} objects, such as {objects[-1]!r}; choose one with --only, "
            "or give a folder or YAML library with a model for each"
        )

    report, results = LabelReport(str(out), len(episodes)), {}
    for episode in tqdm(chosen, unit="episode", disable=None if progress else True, leave=False):
        try:
            if model is None:
                results[episode.key] = _whole(episode, materials.material(str(material)).label)
            else:
                source = model if library is None else _look_up(library, episode.info.object)
                results[episode.key] = _registered(episode, load_object(source), report, base_height, yaw)
        except InputError as error:
            report.problems.append(f"episode {episode.key}: {error}")
    if not results:
        raise InputError(report.problems[0])

    # The same labels resume an interrupted copy, and any others are refused.
    placed = {key: result.info.metadata.get("labelling") for key, result in results.items()}
    with DatasetWriter(out, episodes.settings | {"labelled": {"from": episodes.digest, "as": placed}}) as writer:
        for episode in tqdm(episodes, "copying", unit="episode", disable=None if progress else True, leave=False):
            result = results.get(episode.key, _Labelled(episode.info, {}))
            if episode.key not in writer:
                steps, arrays = _steps(episode, result.materials), episode.arrays() | result.arrays
                writer.write_episode(result.info, steps, key=episode.key, arrays=arrays)
    counts = Counter(
        str(name) for result in results.values() for names in (result.materials or {}).values() for name in names
    )
    report.labelled_episodes = len(results)
    report.materials = {name: count for name, count in sorted(counts.items()) if name}
    return report


def _library(model: ObjectSource | None) -> dict[str, dict[str, Any]] | None:
    """The sources in a folder or a library of several objects, by name."""
    if model is None or isinstance(model, ObjectSpec | ObjectModel):
        return None
    sources = objects_by_name(model)
    given = model.get("object", "") if isinstance(model, Mapping) else model
    if len(sources) == 1 and not (given and Path(given).expanduser().is_dir()):
        return None
    return {folded(name): source for name, source in sources.items()}


def _look_up(library: dict[str, dict[str, Any]], name: str) -> dict[str, Any]:
    if folded(name) not in library:
        raise unknown_name("model", name, library)
    return library[folded(name)]


def _contacts(episode: Episode) -> Iterator[tuple[int, dict[str, Any], np.ndarray]]:
    for number, step in enumerate(episode.steps("contact", "contact_points", "contact_directions", "primitive")):
        if "contact" in step:
            yield number, step, step["contact"] > 0


def _with(info: EpisodeInfo, classes: set[str], labelling: dict[str, Any]) -> EpisodeInfo:
    labels = {key: value for key, value in info.labels.items() if key != "material"}
    if len(classes) == 1:
        labels["material"] = next(iter(classes))
    return replace(info, labels=labels, metadata=info.metadata | {"labelling": labelling})


def _whole(episode: Episode, material: str) -> _Labelled:
    by_step = {number: np.where(touched, material, "") for number, _, touched in _contacts(episode)}
    cloud = episode.arrays("cloud_materials")
    arrays = {name: np.full(len(values), material) for name, values in cloud.items()}
    return _Labelled(_with(episode.info, {material}, {"material": material}), arrays, by_step)


def _registered(
    episode: Episode, model: ObjectModel, report: LabelReport, base_height: float | None, yaw: float | None
) -> _Labelled:
    by_step, places, points, directions, moved = {}, [], [], [], False
    for number, step, touched in _contacts(episode):
        by_step[number] = np.full(len(touched), "", object)
        moved = moved or step.get("primitive") in _MOVING_PRIMITIVES
        if "contact_points" in step and not moved:
            places += [(number, finger) for finger in np.flatnonzero(touched)]
            points += list(step["contact_points"][touched])
            directions += list(step["contact_directions"][touched]) if "contact_directions" in step else []
    robot = json.loads(episode.arrays("robot").get("robot", "{}"))
    fit = register(
        np.reshape(points, (-1, 3)),
        model,
        directions=np.array(directions) if len(directions) == len(points) else None,
        tip_radius=robot.get("hand", {}).get("tip_radius"),
        base_height=robot.get("stage", {}).get("height") if base_height is None else base_height,
        yaw=yaw,
    )
    for (number, finger), name in zip(places, fit.materials, strict=True):
        by_step[number][finger] = str(name)
    cloud = labelled_cloud(model)
    cloud_materials = np.array(materials.MATERIAL_CLASSES)[cloud.classes]
    labelling = {
        "model": model.name,
        "yaw": round(fit.yaw, 4),
        "offset": fit.offset.round(5).tolist(),
        "median_distance": round(float(np.median(fit.distances)), 5),
        "materials": dict(Counter(filter(None, fit.materials.tolist()))),
        "stray": int(fit.stray.sum()),
        "ambiguous": int(fit.ambiguous.sum()),
    }
    report.fits.append({"episode": episode.key} | labelling)
    notes = [f"{model.name}: {' '.join(model.notes)}"] if model.notes else []
    if fit.ambiguous.mean() > 0.2 and yaw is None:
        notes.append(f"{model.name} fits in several poses that disagree on materials; --yaw or --base-height chooses")
    report.notes += [note for note in notes if note not in report.notes]
    arrays = {
        "cloud_points": fit.place(cloud.points).astype(np.float32),
        "cloud_normals": (fit.place(cloud.normals) - fit.offset).astype(np.float32),
        "cloud_materials": cloud_materials,
    }
    return _Labelled(_with(episode.info, set(cloud_materials.tolist()), labelling), arrays, by_step)


def _steps(episode: Episode, by_step: Mapping[int, np.ndarray] | None) -> Iterator[dict[str, Any]]:
    for number, step in enumerate(episode):
        yield step if by_step is None else step | {"material": by_step.get(number)}
