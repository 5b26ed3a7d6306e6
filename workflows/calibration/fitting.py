"""`calibrate`: from a rig, a data set or audio files to a profile and an object's constants."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ...assets.loading import fit_problem, load_object, objects_by_name
from ...errors import InputError
from ...recordings import Dataset, Episode
from ...recordings.files import EPISODE_INFO, MANIFEST
from ...rig.streams import FINGERS
from ...twin.profile import Profile
from .hand import fit_hand, known_scene
from .knocks import audio_files, is_held_knock, modes_in_dataset, modes_in_files
from .material import MaterialFit, fit_material, match_stiffness
from .protocol import KNOCKS, TAPS, record
from .replay import FITTED_STEPS, DataSource, Recorded, as_dataset, is_replayable, object_in, pickup_of
from .rings import Mode
from .sounds import band_levels, centred, from_onset, struck_fingers

_TAP_RANGE, _MOST_KNOCKS = (16, 100), 60
_ENOUGH_STRIKES = 10
_SHORTLIST = 8  # episodes that are listened to before one is chosen


@dataclass
class Calibration:
    """What could be found: a `profile` from a hand's taps, `modes` from ringing, a `material` with a mesh too."""

    profile: Profile | None = None
    modes: list[Mode] = field(default_factory=list)
    material: MaterialFit | None = None
    source: Any = None  # of the object
    facts: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def save_object(self, path: str | Path) -> None:
        """Write the fitted object as a file that goes wherever an object's name does."""
        if self.material is None:
            raise InputError("no stiffness was found for the object, so there is nothing to save")
        self.material.save(self.source, Path(path).expanduser())

    def summary(self) -> dict[str, Any]:
        """Plain JSON values."""
        summary = self.facts | {"modes": [asdict(mode) for mode in self.modes], "notes": self.notes}
        if self.profile:
            summary["conditions"] = self.profile.record()["conditions"]
        if fit := self.material:
            hertz, rates = fit.free_modes()
            summary["object"] = {name: value for name, value in vars(fit).items() if name != "model"} | {
                "name": fit.model.name,
                "youngs_modulus": fit.materials[0].youngs_modulus,
                "frequencies_hz": hertz.tolist(),
                "decay_rates": rates.tolist() if fit.damping_scale else None,
            }
        return summary


def calibrate(
    data: DataSource | Sequence[str | Path] | None = None,
    *,
    rig: Any = None,
    object: Any = None,
    episode: str | None = None,
    channel: int | None = None,
    taps: int = TAPS,
    knocks: int = KNOCKS,
    recording: str | Path | None = None,
) -> Calibration:
    """Fit `data`: a data set, or audio files of knocks on one object. Or first record on a `rig`, into `recording`.

    `object` names what was struck, or its mesh. `episode` chooses within a set, and `channel` within audio.
    """
    if (rig is None) == (not data):
        raise InputError("give either a data set or audio files to fit, or a rig to record on (--rig FILE)")
    if rig is not None:
        _refuse_idle("a rig", episode=episode, channel=channel)
        # A mistake must show before the rig moves.
        if object is not None and (problem := fit_problem(load_object(object))):
            raise InputError(problem)
        folder = _new_folder(recording, taps, knocks)
        dataset = record(rig, folder, object, taps, knocks)
        try:
            found = _of_hand(dataset, object)
        except InputError as error:
            raise InputError(f"{error}. The recording is kept in {folder}") from None
        found.facts["recording"] = str(folder)
        return found
    notes: list[str] = []
    if not isinstance(data, Dataset | Episode):
        paths = [Path(path).expanduser() for path in ([data] if isinstance(data, str | os.PathLike) else data or ())]
        stored = [path for path in paths if (path / MANIFEST).exists() or (path / EPISODE_INFO).exists()]
        if not stored:
            _refuse_idle("audio files", episode=episode)
            return _of_object(modes_in_files(audio_files(paths, notes), channel, notes), object, notes)
        if len(paths) > 1:
            raise InputError(f"{stored[0]} is a data set; give one data set, or only audio files")
        data = paths[0]
    dataset = as_dataset(data, episode)
    if pickup_of(dataset) != "object":
        if any(step.get("primitive") == "tap" for each in dataset for step in each.steps("primitive")):
            _refuse_idle("the hand's taps", channel=channel)
            return _of_hand(dataset, object)
        if any(is_held_knock(step) for each in dataset for step in each.steps("primitive", "parameters", "holding")):
            raise InputError("knocks in a grip are fitted together with the hand's taps; record both with --rig")
    return _of_object(modes_in_dataset(dataset, channel, notes), object, notes)


def _refuse_idle(data: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"--{name} does not apply to {data}; leave it out")


def _new_folder(recording: str | Path | None, taps: int, knocks: int) -> Path:
    if not (_TAP_RANGE[0] <= taps <= _TAP_RANGE[1] and 0 <= knocks <= _MOST_KNOCKS):
        raise InputError(f"calibration takes {_TAP_RANGE[0]} to {_TAP_RANGE[1]} taps and up to {_MOST_KNOCKS} knocks")
    folder = Path(recording or f"runs/calibration-{datetime.now():%Y%m%d-%H%M%S}").expanduser()
    if folder.is_file() or any(folder.glob("[!.]*")):
        raise InputError(f"{folder} is not empty; record into a new folder, or fit this one without --rig")
    return folder


def _of_hand(dataset: Dataset, named: Any) -> Calibration:
    offered = {} if named is None else objects_by_name(named)
    episodes = [episode for episode in dataset if not offered or object_in(episode, dataset, offered)]
    if not episodes:
        raise InputError(f"none of the set's objects is named {', '.join(list(offered)[:5])}; choose with --episode")
    episode, notes = _best_episode(episodes), []
    recorded = Recorded(episode)
    if named is not None and not is_replayable(episode):
        raise InputError("imported taps do not say where the hand was, so leave out --object")
    source = object_in(episode, dataset, offered)
    scene = known_scene(recorded, source, insisted=named is not None, notes=notes)
    fit = fit_hand(recorded, scene, notes)
    fit.profile.notes = (
        f"Fitted to episode {episode.digest[:12]} on {scene.model.name if scene else 'an unknown object'}."
    )
    if not any(map(is_held_knock, recorded.steps)):
        notes.append(
            "A pressing finger silences an object, so taps alone do not give its modes. "
            "Record with --rig and knock when asked, or give audio files of knocks."
        )
    elif not fit.modes:
        notes.append("The held object was not heard to ring. Try audio files of knocks on it.")
    else:
        notes.append("The modes are as heard in the grip, which shortens their decay.")
        notes += _material_notes(fit.material, scene is not None)
    return Calibration(fit.profile, fit.modes, fit.material, source, {"episode": episode.key} | fit.facts, notes)


def _of_object(modes: list[Mode], source: Any, notes: list[str]) -> Calibration:
    material = None
    if source is not None:
        model = load_object(source)
        if stiffness := match_stiffness(model, modes):
            material = fit_material(model, modes, stiffness)
    return Calibration(None, modes, material, source, notes=notes + _material_notes(material, source is not None))


def _material_notes(material: MaterialFit | None, known: bool) -> list[str]:
    if not known:
        return ["Name the object or its mesh with --object to fit its stiffness and damping."]
    if material is None:
        return [
            "No one stiffness clearly gives the object these modes, so none is reported. Too few were heard, "
            "or its mesh, wall or material is wrong."
        ]
    notes = []
    if material.matched < 3:
        notes.append("So few modes can match by chance; check that the stiffness is likely for this material.")
    if material.damping_scale is None:
        notes.append("The modes disagree on the damping, or what held the object hid it, so it is left as it was.")
    return notes


def _best_episode(episodes: list[Episode]) -> Episode:
    """One in which every finger strikes often, with knocks if any has them, on the hardest object."""

    def worth(episode: Episode) -> tuple[int, bool]:
        strikes, knocked = np.zeros(FINGERS, int), False
        steps = episode.steps("primitive", "parameters", "holding", "contact", "sound_contact")
        for step in islice(steps, FITTED_STEPS):
            knocked = knocked or is_held_knock(step)
            if step.get("primitive") == "tap" and "sound_contact" in step:
                strikes += (step["contact"] > 0) & ((step["sound_contact"] > 0) | (not is_replayable(episode)))
        return min(int(strikes.min()), _ENOUGH_STRIKES), knocked

    def sharpness(episode: Episode) -> float:
        steps = map(centred, episode)
        windows = (step["audio"].samples[f] for step in steps for f in np.flatnonzero(struck_fingers(step)))
        sounds = np.array([from_onset(window)[:1024] for window in islice(windows, 16)])
        return float(np.median(band_levels(sounds, np.array([2000, 16_000])))) if len(sounds) else -np.inf

    if not any("audio" in episode.signal_names for episode in episodes):
        raise InputError("the data set has no sound; record it without --no-audio")
    worths = list(map(worth, episodes))
    best = max(worths)
    shortlist = [episode for episode, its in zip(episodes, worths, strict=True) if its == best][:_SHORTLIST]
    return max(shortlist, key=sharpness) if len(shortlist) > 1 else shortlist[0]
