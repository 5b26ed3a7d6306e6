"""An object's whole surface, from where the fingers touched it and where they did not."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

from ...errors import InputError
from . import Baseline, Data, Files, Model, Objects, Out, PaperEpochs, Report, Seed

Shapes = Annotated[Path | None, "A folder of true shapes, OBJECT.ply or any mesh, for data that stores none."]
TrainingObjects = Annotated[int, "How many of the twin's training objects to learn from."]

_MOST_PICTURED = 60


def train(
    *,
    out: Out = Path("shape.safetensors"),
    data: Data = (),
    shapes: Shapes = None,
    method: Annotated[Literal["templates", "paper"], "Our model, or the paper's network."] = "templates",
    model: Annotated[Path | None, "A model to fine-tune on --data. Default for ours: the shipped one."] = None,
    scratch: Annotated[bool, "Learn from --data alone, with nothing from the twin."] = False,
    objects: TrainingObjects = 750,
    epochs: PaperEpochs = None,
    learning_rate: Annotated[float | None, "Of the paper's network."] = None,
    published_schedule: Annotated[bool, "Train the network as the paper does: hours on a GPU."] = False,
    seed: Seed = 0,
    progress: bool = False,
) -> dict[str, Any]:
    """Build a shape model from the twin's objects, or fine-tune one on your own."""
    from ...perception.model_files import check_destination, load_model, save_model
    from ...perception.shape import ShapeModel
    from . import _shape_training as training
    from ._shape_data import stored_examples

    check_destination(out)
    asked: dict[str, Any] = {"epochs": epochs, "learning_rate": learning_rate}
    given = {name: value for name, value in asked.items() if value is not None}
    if not data and (model or scratch or shapes):
        raise InputError("--model, --scratch and --shapes are for training on your own --data")
    if model and scratch:
        raise InputError("give either --model or --scratch")
    if (given or published_schedule) and (method != "paper" or (given and published_schedule)):
        raise InputError("only --method paper takes --epochs and --learning-rate, or else --published-schedule")
    own = stored_examples(data, shapes) if data else []
    if method == "templates":
        if own:
            made = training.tuned_model(None if scratch else ShapeModel.load(model), own, seed)
        else:
            made = training.twin_model(objects, seed, progress=progress)
        return {"model": str(made.save(out)), "templates": len(made.templates.counts), **made.card}

    from ...perception.shape.paper import PaperModel

    start = PaperModel.from_file(load_model(model, "shape")) if model else None
    if own:
        real, validation = training.split_examples(own, (0.85, 0.15), seed)
    else:
        real, validation = [], training.twin_validation(objects, progress=progress)
    synthetic = [] if scratch or start else training.twin_training(objects, progress=progress)
    recipe = training.PaperRecipe(objects, seed=seed, published_schedule=published_schedule, **given)
    network = training.paper_model(recipe, synthetic, real, validation, start=start, progress=progress)
    return {"model": str(save_model(out, network.to_file())), **network.card}


def evaluate(
    *,
    data: Data = (),
    shapes: Shapes = None,
    bare: Annotated[bool, "Use the contact points alone, as a tap file gives them."] = False,
    objects: Objects = 45,
    model: Model = None,
    seed: Seed = 0,
    baseline: Baseline = False,
    splits: Annotated[int, "The paper's protocol: train anew on this many splits by object (it uses 3)."] = 0,
    epochs: PaperEpochs = None,
    training_objects: TrainingObjects = 750,
    report: Report = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Chamfer-L1 distance to the true surface in metres, beside the floor that sampling alone gives."""
    from ...perception.shape.scoring import mean_error, shape_scores
    from ..collect_plan import catalogue_sample
    from . import _shape_training as training
    from ._report import write_report
    from ._shape_data import stored_examples, twin_examples
    from ._shape_pictures import shape_figure

    if splits and model:
        raise InputError("--splits trains its own models; leave out --model")
    if shapes and not data:
        raise InputError("--shapes goes with --data")
    judged = None if splits else training.load_any(model)
    if data:
        examples = stored_examples(data, shapes)
    else:
        examples = twin_examples(catalogue_sample(objects, None if splits else "test"), seed, progress=progress)
    examples = [example.bare() for example in examples] if bare else examples
    recipe = training.PaperRecipe(training_objects, epochs or training.PaperRecipe.epochs)
    figures = []
    if judged is None:
        # The user's data takes the place of the paper's real objects, and the twin's that of its synthetic ones.
        synthetic = training.twin_training(training_objects, progress=progress) if data and training_objects else []
        seeds = range(seed, seed + splits)
        scores = training.run_protocol(examples, synthetic, seeds, recipe if baseline else None, progress)
    else:
        answers = [judged.predict(example.contacts) for example in examples]
        scores = shape_scores(answers, examples)
        if baseline:
            others = training.twin_baselines(recipe, progress=progress)
            scores |= {name: mean_error(other, examples) for name, other in others.items()}
        if report:
            panels = [(e.name, e.contacts.points, a.cloud, e.cloud) for e, a in zip(examples, answers, strict=True)]
            caption = "Contacts (red), the reconstruction (blue) and the truth (grey)"
            figures = [(caption, shape_figure(panels[:_MOST_PICTURED]))]
    scores = {"data": ", ".join(map(str, data)) or "twin", **scores}
    if report:
        scores["report"] = str(write_report(report, "Shape: Chamfer-L1 in metres", scores, figures))
    return scores


def predict(
    files: Files,
    *,
    model: Model = None,
    out: Annotated[Path, "The folder for the clouds, each as NAME-shape.ply in metres."] = Path("shapes"),
    units: Annotated[Literal["m", "cm", "mm"] | None, "Of a table or cloud of points. Default: m."] = None,
    on_surface: Annotated[bool, "A file's points lie on the object, and are not this hand's pads."] = False,
    pictures: Annotated[bool, "Also draw each, as NAME-shape.png."] = False,
) -> list[dict[str, Any]]:
    """Reconstruct each object in data sets, tap files, tables of x, y and z, or PLY files of contact points."""
    from ._shape_data import read_contacts
    from ._shape_training import load_any

    reconstructor, rows, seen = load_any(model), [], Counter()
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; --out names a folder")
    found = [(path, *named) for path in map(Path, files) for named in read_contacts(path, units, on_surface=on_surface)]
    for path, name, contacts in found:
        answer = reconstructor.predict(contacts)
        seen[name.casefold()] += 1
        stem = f"{name}-shape" + (f"-{seen[name.casefold()]}" if seen[name.casefold()] > 1 else "")
        row = {"file": str(path), **({"episode": name} if path.is_dir() else {})}
        row |= {"label": answer.label, "confidence": answer.confidence, "expected_error": answer.expected_error}
        row |= {"contacts": len(contacts), "cloud": str(answer.save(out / f"{stem}.ply")) if len(contacts) else None}
        if pictures and len(contacts):
            from ._shape_pictures import shape_figure

            row["picture"] = str(out / f"{stem}.png")
            shape_figure([(f"{name}: {answer.label}", contacts.points, answer.cloud, None)]).savefig(row["picture"])
        rows.append(row)
    return rows
