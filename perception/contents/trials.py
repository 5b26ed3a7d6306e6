"""Labelled recordings of shakes and pours, from the twin, a rig or an import, and tables of their features."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...errors import InputError
from ...recordings import Episode, Signal

POUR = "pour"

Measures = Mapping[str, Callable[[Signal], np.ndarray]]


@dataclass(frozen=True, eq=False)
class Trial:
    """One shake or pour. Trials of one `episode` share a grasp, a filling and, in the twin, microphones."""

    sound: Signal
    label: str
    episode: str
    container: str
    motion: str  # a shake's motion, "pour", or "" for an import


@dataclass(frozen=True, eq=False)
class TrialTable:
    """A row for each trial: its text fields as (n,) arrays, and `features` (n, width) by the measure's name."""

    label: np.ndarray
    episode: np.ndarray
    container: np.ndarray
    motion: np.ndarray
    features: dict[str, np.ndarray]

    @classmethod
    def measure(cls, trials: Iterable[Trial], measures: Measures) -> Self:
        """Holds one sound in memory at a time."""
        texts, rows = [], {name: [] for name in measures}
        for trial in trials:
            texts.append((trial.label, trial.episode, trial.container, trial.motion))
            for name, measure in measures.items():
                try:
                    rows[name].append(measure(trial.sound))
                except InputError as error:
                    raise InputError(f"episode {trial.episode}: {error}") from None
        if not texts:
            raise InputError(
                "the data holds no labelled shakes or pours; collect with --policy shake --contents ..., "
                "or import labelled recordings"
            )
        return cls(*np.array(texts).T, features={name: np.array(each, np.float32) for name, each in rows.items()})

    def __len__(self) -> int:
        return len(self.label)

    def __getitem__(self, rows: np.ndarray) -> Self:
        texts = (column[rows] for column in (self.label, self.episode, self.container, self.motion))
        return type(self)(*texts, features={name: each[rows] for name, each in self.features.items()})


def stored_trials(
    episodes: Iterable[Episode], label: str | None = None, *, unlabelled: bool = False
) -> Iterator[Trial]:
    """Every shake and pour that was carried out, and every imported recording, if it has a label.

    `label` names a label or a column of the imported table. By default it is the contents. A pour is
    labelled with its place in the episode, as in "pour 2". `unlabelled` keeps the others too, with the label "".
    """
    for episode in episodes:
        known = {name.casefold(): value for name, value in (episode.info.metadata | episode.info.labels).items()}
        if label and label.casefold() not in known:
            raise InputError(f"episode {episode.key} has no {label!r}; it has {', '.join(known)}")
        named = known[label.casefold()] if label else known.get("label") or known.get("contents")
        columns, pours = episode.columns("primitive", "parameters", "refusal", "holding"), 0
        signals = episode.signal_names
        imported = signals[0] if len(signals) == 1 else "audio"  # a time series may have any name
        for step in range(len(episode)):
            primitive, parameters, refusal = (
                columns[name][step] if name in columns else "" for name in ("primitive", "parameters", "refusal")
            )
            asked = json.loads(parameters or "{}")
            pouring = primitive == "listen" and str(asked["cue"]).startswith(POUR)
            signal = "recording" if primitive else imported
            if refusal or signal not in signals or not (pouring or primitive in ("shake", "")):
                continue
            if primitive == "shake" and not columns["holding"][step].any():
                continue  # the container fell
            pours += pouring
            own = f"{POUR} {pours}" if pouring and not label else named
            own = "" if own is None else str(own)
            if own or unlabelled:
                motion = POUR if pouring else asked.get("motion", "")
                # Keys repeat from one data set to the next.
                name = f"{episode.key} ({episode.digest[:8]})"
                yield Trial(episode.signal(step, signal), own, name, episode.info.object, motion)
