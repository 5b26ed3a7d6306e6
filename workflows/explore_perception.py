"""What the shipped models make of an exploration, beside the truth where the twin knows it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ..assets.clouds import labelled_cloud
from ..assets.materials import MATERIAL_CLASSES
from ..assets.robot import Robot
from ..errors import SonicTapError
from ..perception.taps import Taps
from ..recordings import Signal
from ..rig.primitives import Probe, Shake, Tap
from ..rig.streams import SAMPLE_RATE

if TYPE_CHECKING:
    from .explore import Exploration


@dataclass(eq=False)
class Perceived:
    """`rows` are (question, answer, truth) for people, and `facts` the same for programs."""

    facts: dict[str, Any] = field(default_factory=dict)
    rows: list[tuple[str, str, str]] = field(default_factory=list)
    cloud: np.ndarray | None = None  # (2000, 3) m, the reconstructed surface
    cloud_materials: np.ndarray | None = None  # (2000,) predicted class names
    true_cloud: np.ndarray | None = None
    true_materials: np.ndarray | None = None

    @contextmanager
    def asking(self, question: str) -> Iterator[None]:
        """A model that refuses its input costs its own answer, and not the report of a long exploration."""
        try:
            yield
        except SonicTapError as error:
            self.rows.append((question, f"no answer: {error}", ""))


def perceive(exploration: "Exploration", robot: Robot, *, fingertips: bool) -> Perceived:
    """The models know the fingertips' sound, so with other microphones only the shape is worked out."""
    found = Perceived()
    taps = [step for step in exploration.steps if isinstance(step.primitive, Tap | Probe)]
    observations = [step.observation for step in taps]
    if any(observation["contact"].any() for observation in observations):
        with found.asking("Shape"):
            _shape(found, exploration, observations, robot)
        if fingertips and "audio" in observations[0]:
            heard = Taps.from_observations(observations, robot)
            with found.asking("Material"):
                _material(found, [name for step in taps for name in step.true_materials or () if name], heard)
            with found.asking("Identity"):
                _identity(found, exploration, heard)
    shakes = [step.sound for step in exploration.steps if isinstance(step.primitive, Shake) and step.sound is not None]
    if shakes and fingertips:
        with found.asking("Contents"):
            _contents(found, exploration, shakes)
    return found


def _contents(found: Perceived, exploration: "Exploration", shakes: list[np.ndarray]) -> None:
    from ..perception.contents import ContentsRecognizer

    guess = ContentsRecognizer.load().guess([Signal(sound, SAMPLE_RATE) for sound in shakes])
    found.facts |= {"heard_contents": guess.label, "contents_confidence": round(guess.confidence, 3)}
    answer = _sure(guess.label, guess.confidence)
    if guess.amount is not None:
        found.facts |= {"amount": round(guess.amount, 1), "amount_error": round(guess.amount_error or 0, 1)}
        answer += f", about {guess.amount:.0f} {guess.unit}, typically off by {guess.amount_error:.2g}"
    found.rows.append(("Contents", answer, exploration.contents))


def _shape(found: Perceived, exploration: "Exploration", observations: list[Any], robot: Robot) -> None:
    from ..perception.shape import Contacts, ShapeModel, chamfer_l1

    shape = ShapeModel.load().predict(Contacts.from_observations(observations, robot=robot))
    found.cloud, truth = shape.cloud, ""
    answer = f"{shape.confidence:.0%} likely to be within 6 mm"
    if exploration.model is not None and (pose := exploration.object_pose) is not None:
        true = labelled_cloud(exploration.model)
        found.true_cloud, found.true_materials = (
            true.points @ pose[:3, :3].T + pose[:3, 3],
            np.array(MATERIAL_CLASSES)[true.classes],
        )
        found.facts["shape_error"] = error = round(float(chamfer_l1(shape.cloud, found.true_cloud)), 5)
        truth = f"{error * 1e3:.1f} mm Chamfer-L1"
    found.rows.append(("Shape", answer, truth))


def _material(found: Perceived, touched: list[str], taps: Taps) -> None:
    from ..perception.material import MaterialModel

    heard = MaterialModel.load().predict(taps)
    found.facts |= {"material": heard.label, "material_confidence": round(heard.confidence, 3)}
    counts = Counter(touched).most_common()
    if counts:
        found.facts["true_material"] = counts[0][0]
    if found.cloud is not None and heard.shares:
        found.cloud_materials = heard.labels_at(found.cloud)
    others = "".join(
        f"; {name} at {share:.0%} of contacts"
        for name, share in heard.shares.items()
        if name != heard.label and share > 0.05
    )
    truth = ", ".join(name if len(counts) == 1 else f"{name} {count / len(touched):.0%}" for name, count in counts)
    found.rows.append(("Material", _sure(heard.label, heard.confidence) + others, truth))


def _identity(found: Perceived, exploration: "Exploration", taps: Taps) -> None:
    from ..perception.identity import IdentityModel

    model = IdentityModel.load()
    named = model.predict(taps)
    found.facts |= {"identity": named.label, "identity_confidence": round(named.confidence, 3)}
    truth = exploration.name + ("" if exploration.name in model.names else ", which the model has never met")
    answer = _sure(named.label, named.confidence)
    if named.label == "unknown" and named.candidates:
        answer += "; the nearest is {} ({:.0%})".format(*named.candidates[0])
    found.rows.append(("Identity", answer, truth if exploration.model else ""))


def _sure(label: str, confidence: float) -> str:
    return label if label == "unknown" else f"{label} ({confidence:.0%} sure)"
