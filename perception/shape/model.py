"""The default shape model: known shapes, bent to fit the fingers and blended by how well they do."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ..metrics import UNKNOWN
from ..model_files import ModelFile, load_model, prefixed, save_model, shipped_model
from .blending import blend
from .clouds import CLOUD_POINTS, chamfer_l1
from .confidence import CLUES, Judge, clues, fit_judge
from .contacts import Contacts
from .examples import Example
from .reconstruction import Reconstruction, Reconstructor
from .search import Fits, Settings, search
from .templates import GRID, Templates

LEAST_CONTACTS = 8  # with fewer, the answer is a guess, whatever else speaks for it
_SURE = 0.5
_NOISE_FACTORS = (1, 2, 4)


@dataclass(frozen=True, eq=False)
class ShapeModel(Reconstructor):
    """`ShapeModel.load().predict(contacts)`. Until it has a `judge`, its confidence is 0."""

    templates: Templates
    settings: Settings = field(default_factory=Settings)
    judge: Judge | None = None
    card: dict[str, Any] = field(default_factory=dict)

    kind = "templates"

    @classmethod
    def load(cls, path: str | Path | None = None) -> "ShapeModel":
        """A file from `sonictap train shape`, or the shipped model."""
        return cls.from_file(load_model(path or shipped_model("shape"), "shape"))

    @classmethod
    def from_file(cls, file: ModelFile) -> "ShapeModel":
        if file.kind != cls.kind:
            raise InputError(f"this shape model is of the kind {file.kind!r}, not {cls.kind!r}")
        try:
            stored, laws = file.arrays_under("templates"), file.arrays_under("judge")
            templates = Templates(**stored | {"labels": np.array(file.classes)[stored["labels"]]})
            model = cls(templates, Settings(**file.settings), Judge(**laws) if laws else None, file.card)
        except (KeyError, IndexError, TypeError) as error:
            raise InputError(f"the shape model is incomplete, or from a later release: {error}") from None
        # The kernels do not check their indices.
        shapes = GRID, (CLOUD_POINTS, 3), (4,), (), (), ()
        whole = all(
            part.shape == (len(templates.counts), *shape) for part, shape in zip(templates, shapes, strict=True)
        )
        whole &= all(law.shape == (len(CLUES) + 1,) for law in laws.values())
        if not (whole and all(((part > 1e-6) & (part < 1e9)).all() for part in templates[2:5])):
            raise InputError("the shape model's templates have impossible sizes")
        return model

    def save(self, path: str | Path) -> Path:
        classes, labels = np.unique(self.templates.labels, return_inverse=True)
        arrays = prefixed("templates", self.templates._asdict() | {"labels": labels})
        arrays |= prefixed("judge", self.judge._asdict() if self.judge else {})
        preprocessing = {"unit": "m", "up": "z"}
        file = ModelFile("shape", self.kind, arrays, classes.tolist(), preprocessing, asdict(self.settings), self.card)
        return save_model(path, file)

    def predict(self, contacts: Contacts) -> Reconstruction:
        """The whole surface. With few contacts it is the likeliest guess, with no confidence and no label."""
        if not isinstance(contacts, Contacts):
            raise InputError("predict takes Contacts.from_observations(...) or Contacts.from_points(...)")
        fits, cloud, disagreement = self._fit(contacts)
        if self.judge is None or contacts.places(LEAST_CONTACTS) < LEAST_CONTACTS:
            return Reconstruction(cloud)
        confidence, error = self.judge(clues(contacts, fits, cloud, disagreement))
        labels, votes = np.unique(self.templates.labels[fits.chosen], return_inverse=True)
        shares = np.bincount(votes, fits.weights)
        sure = min(confidence, shares.max()) >= _SURE
        return Reconstruction(cloud, confidence, error, str(labels[shares.argmax()]) if sure else UNKNOWN)

    def calibrated(self, examples: Sequence[Example]) -> "ShapeModel":
        """With confidence learnt from `examples`, whose objects must not be among the templates."""
        found, errors = [], []
        for example in examples:
            if example.contacts.places(LEAST_CONTACTS) == LEAST_CONTACTS:
                fits, cloud, disagreement = self._fit(example.contacts)
                found.append(clues(example.contacts, fits, cloud, disagreement))
                errors.append(chamfer_l1(cloud, example.cloud))
        return replace(self, judge=fit_judge(np.array(found), np.array(errors))) if found else self

    def with_noise_of(self, examples: Sequence[Example]) -> "ShapeModel":
        """With the trust in contacts that suits the hand which made `examples`. A real one is less exact."""
        exact = Settings()
        noises = [{"noise": exact.noise * factor, "bare_noise": exact.bare_noise * factor} for factor in _NOISE_FACTORS]
        models = [replace(self, settings=replace(self.settings, **noise)) for noise in noises]
        return min(models, key=lambda model: sum(chamfer_l1(model._fit(e.contacts)[1], e.cloud) for e in examples))

    def _fit(self, contacts: Contacts) -> tuple[Fits, np.ndarray, float]:
        fits = search(self.templates, contacts, self.settings)
        cloud, disagreement = blend(self.templates, fits)
        return fits, cloud + contacts.origin, disagreement
