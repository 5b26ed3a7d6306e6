"""Labelled recordings from any data set, in the one form that the touch and texture models learn from."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..recordings import Episode, Signal

_SIGNALS = ("recording", "audio", "acceleration", "series")


@dataclass(frozen=True, eq=False)
class Clip:
    """A step's signal, read when asked for. Clips of one `group`, a person or an object, resemble each other."""

    episode: Episode
    step: int
    name: str
    rate: float
    channel: int | None
    label: str
    group: str

    def read(self) -> Signal:
        signal = self.episode.signal(self.step, self.name)
        return signal if self.channel is None else Signal(signal.samples[self.channel], signal.rate)


def gesture_clips(
    episodes: Sequence[Episode], *, label: str | None = None, group: str | None = None, channel: int | None = None
) -> list[Clip]:
    """Each `Listen` step with its cue as the label, and each imported step with its episode's.

    `label` and `group` name a label or a column of the imported table. A group is by default the "person",
    else the episode. A clip has every microphone, or only one `channel`.
    """
    clips = []
    for episode, step, name, values in _steps(episodes, "listen", label):
        cue = json.loads(values["parameters"]).get("cue") if "parameters" in values else None
        named = _value(episode, values, label) if label else values.get("label") or cue
        if named:
            person = _value(episode, values, group) if group else values.get("person") or episode.digest
            clips.append(Clip(episode, step, name, values[name]["rate"], channel, str(named), str(person)))
    return _some(clips, "gestures: collect with --policy touch, or import labelled recordings")


def surface_clips(episodes: Sequence[Episode], primitive: str = "slide", *, label: str | None = None) -> list[Clip]:
    """Each finger in contact during a `primitive`, with its material, and each imported step with its label.

    `label` names another label, or a column of the imported table. A clip's group is its object.
    """
    clips = []
    for episode, step, name, values in _steps(episodes, primitive, label):
        labels = _value(episode, values, label) if label else values.get("label") or values.get("material")
        for channel in np.flatnonzero(values["contact"]).tolist() if "contact" in values else [None]:
            own = labels[channel or 0] if isinstance(labels, np.ndarray) and labels.ndim else labels
            if own := own or episode.info.labels.get("material"):
                clips.append(Clip(episode, step, name, values[name]["rate"], channel, str(own), episode.info.object))
    return _some(clips, f"{primitive}s: collect some with a material, or import labelled recordings")


def step_signals(episode: Episode, primitive: str) -> Iterator[tuple[int, Signal]]:
    """Each imported step, and each step of a `primitive`, labelled or not. A miss is left out, as are its fingers."""
    for _, step, name, values in _steps([episode], primitive, None):
        signal = episode.signal(step, name)
        if primitive == "listen" or "contact" not in values:
            yield step, signal
        elif (touching := values["contact"] > 0).any():
            yield step, Signal(signal.samples[touching], signal.rate)


def _steps(
    episodes: Sequence[Episode], primitive: str, label: str | None
) -> Iterator[tuple[Episode, int, str, dict[str, Any]]]:
    """The steps of a primitive, or of none, with their signal's name and all that is known of them."""
    names = ("audio",) if primitive == "tap" else _SIGNALS
    for episode in episodes:
        columns = episode.columns("primitive", "parameters", "contact", "material", *names, *([label] if label else []))
        shared = episode.info.metadata | episode.info.labels | {"object": episode.info.object}
        for step in range(len(episode)):
            values = shared | {name: column[step] for name, column in columns.items() if column[step] is not None}
            name = next((name for name in names if name in episode.signal_names and name in values), None)
            if name and values.get("primitive", primitive) == primitive:
                yield episode, step, name, values


def _value(episode: Episode, values: dict[str, Any], name: str) -> Any:
    by_key = {key.casefold(): value for key, value in values.items()}
    if name.casefold() not in by_key:
        choices = ", ".join(key for key, value in values.items() if isinstance(value, str))
        raise InputError(f"episode {episode.key} has no {name!r}; it has {choices}")
    return by_key[name.casefold()]


def _some(clips: list[Clip], wanted: str) -> list[Clip]:
    if not clips:
        raise InputError(f"the data holds no labelled {wanted}")
    return clips
