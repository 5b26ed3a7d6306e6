"""Making shape models from the twin's objects and the user's, and the paper's protocol for comparing them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from tqdm import tqdm

from ...assets import catalogue
from ...assets.clouds import labelled_cloud
from ...perception.metrics import mean_and_deviation
from ...perception.model_files import TWIN_CAVEAT, load_model, save_model
from ...perception.shape.baselines import NearestShape, RandomShape
from ...perception.shape.examples import Example
from ...perception.shape.model import ShapeModel
from ...perception.shape.reconstruction import Reconstructor
from ...perception.shape.scoring import mean_error, sampling_floor
from ...perception.shape.templates import Templates, condense, join_templates, make_template
from ...recordings import Dataset, split_by_object
from ..collect_plan import catalogue_sample
from . import task_cache
from ._shape_data import RandomTaps, twin_examples

if TYPE_CHECKING:
    from ...perception.shape.paper import PaperModel

MOST_TEMPLATES = 400  # of each source; time and file size grow with them
PAPER_SPLIT = (61 / 83, 11 / 83, 11 / 83)

_LEAST_TO_TUNE, _LEAST_TO_CALIBRATE = 15, 60  # objects, a third of which are held out for it
_MOST_HELD_OUT = 150
_MOST_COUNT = 10.0  # how many twin objects one of the user's may count for


@dataclass(frozen=True)
class PaperRecipe:
    """How to train the paper's network. The defaults were tuned for some minutes of one core."""

    objects: int = 750
    epochs: int = 20
    learning_rate: float = 1e-3
    batch_size: int = 16
    seed: int = 0
    published_schedule: bool = False


def load_any(path: Path | None) -> Reconstructor:
    """A shape model of either kind; the shipped one by default."""
    if path is None:
        return ShapeModel.load()
    file = load_model(path, "shape")
    if file.kind != "paper":
        return ShapeModel.from_file(file)
    from ...perception.shape.paper import PaperModel

    return PaperModel.from_file(file)


def split_examples(examples: Sequence[Example], fractions: Sequence[float], seed: int) -> list[list[Example]]:
    """With no object, or variant of one, in two parts."""
    parts = split_by_object(Dataset(cast(Any, examples)), fractions, seed=seed, group=cast(Any, _family))
    return [cast(list[Example], part.episodes) for part in parts]


def twin_model(objects: int, seed: int, *, progress: bool = False) -> ShapeModel:
    """Templates from the catalogue's training objects, and confidence from its validation objects."""
    models = map(catalogue.build, tqdm(catalogue_sample(objects, "train"), "templates", disable=not progress))
    templates = join_templates([make_template(labelled_cloud(m, seed=seed).points, m.category) for m in models])
    held_out = _validation_names(objects)
    explored = twin_examples(held_out, seed, progress=progress)
    cases = _varied(explored, seed) + twin_examples(held_out, seed + 1, RandomTaps(), progress=progress)
    model = ShapeModel(condense(templates, MOST_TEMPLATES)).calibrated(cases)
    card = {
        "trained_on": f"the surfaces of {objects} catalogue objects",
        "calibrated_on": f"{len(held_out)} others: whole and partial explorations, random taps and bare points",
        "validation_score": mean_error(model, explored),
        "caveat": TWIN_CAVEAT,
    }
    return replace(model, card=card)


def tuned_model(start: ShapeModel | None, examples: Sequence[Example], seed: int) -> ShapeModel:
    """Add the user's objects to the templates and, given enough, learn their hand's noise and the confidence."""
    own = {example.name: example for example in examples}
    made = {name: make_template(example.cloud, example.category) for name, example in own.items()}

    def with_templates(names: Sequence[str]) -> Templates:
        added = condense(join_templates([made[name] for name in names]), MOST_TEMPLATES)
        if start is None:
            return added
        count = np.clip(start.templates.counts.sum() / len(names), 1, _MOST_COUNT)
        return join_templates([start.templates, added._replace(counts=added.counts * count)])

    templates, families = with_templates(list(own)), len(set(map(_family, examples)))
    model, learnt = start or ShapeModel(templates), ["templates"]
    if families >= _LEAST_TO_TUNE:
        training, held_out = split_examples(examples, (2 / 3, 1 / 3), seed)
        held_out = held_out[:: -(-len(held_out) // _MOST_HELD_OUT)]
        model = replace(model, templates=with_templates(sorted({example.name for example in training})))
        model, learnt = model.with_noise_of(held_out), [*learnt, "noise"]
        if families >= _LEAST_TO_CALIBRATE or model.judge is None:
            model, learnt = model.calibrated(_varied(held_out, seed)), [*learnt, "confidence"]
    card = {"trained_on": f"{len(own)} objects in {len(examples)} explorations", "learnt": learnt}
    return replace(model, templates=templates, card=card | ({"started_from": start.card} if start else {}))


def paper_model(
    recipe: PaperRecipe,
    synthetic: Sequence[Example],
    real: Sequence[Example],
    validation: Sequence[Example],
    *,
    start: "PaperModel | None" = None,
    progress: bool = False,
) -> "PaperModel":
    from ...perception.shape.paper import PAPER_BATCH, PAPER_SCHEDULE, PaperModel
    from ...perception.training import Schedule

    schedule = Schedule(recipe.epochs, recipe.learning_rate, "adam", warmup_epochs=0.3)
    schedule, batch = (PAPER_SCHEDULE, PAPER_BATCH) if recipe.published_schedule else (schedule, recipe.batch_size)
    return PaperModel.train(
        synthetic,
        real,
        validation,
        replace(schedule, seed=recipe.seed),
        batch_size=batch,
        start=start,
        checkpoints=task_cache("checkpoints"),
        progress=progress,
    )


def twin_training(objects: int, *, progress: bool = False) -> list[Example]:
    return twin_examples(catalogue_sample(objects, "train"), 0, progress=progress)


def twin_validation(objects: int, *, progress: bool = False) -> list[Example]:
    return twin_examples(_validation_names(objects), 0, progress=progress)


def twin_baselines(recipe: PaperRecipe, *, progress: bool = False) -> dict[str, Reconstructor]:
    """The paper's three methods, from the catalogue's training objects. The network is kept in the cache."""
    training = twin_training(recipe.objects, progress=progress)
    name = "-".join(map(str, ["paper", *vars(recipe).values()]))
    path = task_cache("shape") / f"{name}.safetensors"
    if not path.exists():
        validation = twin_validation(recipe.objects, progress=progress)
        save_model(path, paper_model(recipe, training, [], validation, progress=progress).to_file())
    return _baselines(load_any(path), training, recipe.seed)


def run_protocol(
    examples: Sequence[Example], synthetic: Sequence[Example], seeds: range, recipe: PaperRecipe | None, progress: bool
) -> dict[str, Any]:
    """For each seed, split the objects as the paper does, train anew and test. Gives means and deviations.

    Our model and the paper's network also learn from `synthetic`. Without a `recipe`, only ours is scored.
    """
    known = [make_template(example.cloud, example.category) for example in synthetic]
    start = ShapeModel(condense(join_templates(known), MOST_TEMPLATES)) if known else None
    runs = []
    for seed in tqdm(seeds, "splits", disable=not progress):
        training, validation, test = split_examples(examples, PAPER_SPLIT, seed)
        models: dict[str, Reconstructor] = {"score": tuned_model(start, training, seed)}
        if recipe:
            network = paper_model(replace(recipe, seed=seed), synthetic, training, validation, progress=progress)
            models |= _baselines(network, training, seed)
        floor = float(np.mean([sampling_floor(example.cloud) for example in test]))
        runs.append({name: mean_error(model, test) for name, model in models.items()} | {"floor": floor})
    return mean_and_deviation(runs) | {"splits": len(runs)}


def _baselines(network: Reconstructor, training: Sequence[Example], seed: int) -> dict[str, Reconstructor]:
    return {
        "paper_model_score": network,
        "nearest_neighbour_score": NearestShape(training),
        "random_score": RandomShape(training, seed),
    }


def _family(example: Example) -> str:
    return example.family or example.name


def _validation_names(objects: int) -> list[str]:
    return catalogue_sample(max(objects // 5, 3), "validation")


def _varied(examples: Sequence[Example], seed: int) -> list[Example]:
    """Each exploration whole, in part, and as bare points."""
    random = np.random.default_rng(seed)
    bare = [(example.shortened(random) if random.random() < 0.6 else example).bare() for example in examples]
    return [*examples, *(example.shortened(random) for example in examples), *bare]
