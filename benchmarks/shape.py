"""Shape reconstruction on the twin: our model beside the paper's network and its two baselines.

    python benchmarks/shape.py [--quick] [--meshes FOLDER]

The first full run trains the paper's network, for some minutes. `--quick` leaves out the baselines.
The meshes' folder has a manifest.csv with the columns file, units, up_axis and try_as (a material).
"""

import argparse
import csv
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sonictap.assets.clouds import labelled_cloud
from sonictap.assets.loading import fit_problem, load_object
from sonictap.assets.objects import ObjectModel
from sonictap.errors import InputError
from sonictap.perception.shape import Contacts, ShapeModel
from sonictap.perception.shape.clouds import CLOUD_POINTS, chamfer_l1, even_subset
from sonictap.perception.shape.examples import Example
from sonictap.perception.shape.reconstruction import Reconstructor
from sonictap.perception.shape.scoring import sampling_floor, shape_scores
from sonictap.workflows.collect_plan import catalogue_sample
from sonictap.workflows.tasks._shape_data import RandomTaps, twin_examples
from sonictap.workflows.tasks._shape_training import PaperRecipe, twin_baselines


def meshes_that_fit(folder: Path) -> Iterator[ObjectModel]:
    with (folder / "manifest.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["units"] not in ("unknown", "arbitrary")]
    for row in rows:
        options = {"units": row["units"], "up": row["up_axis"], "material": row["try_as"], "name": row["file"]}
        try:
            model = load_object({"mesh": folder / row["file"], **options})
        except InputError as error:
            print(f"left out: {error}")
            continue
        if not fit_problem(model):
            yield model


def even_floor(names: list[str]) -> float:
    """The true surface as 2,000 even points, which a model can approach as well as it can random ones."""
    errors = []
    for name in names:
        truth, dense = (labelled_cloud(load_object(name), count, count).points for count in (5000, 10_000))
        errors.append(chamfer_l1(dense[even_subset(dense, CLOUD_POINTS)], truth))
    return float(np.mean(errors))


def score(model: Reconstructor, examples: list[Example]) -> tuple[dict[str, Any], list[float]]:
    """The scores, and the CPU seconds from each example's observations to its cloud."""
    answers, seconds = [], []
    for example in examples:
        began = time.process_time()
        answers.append(model.predict(Contacts.from_steps(example.steps)))
        seconds.append(time.process_time() - began)
    return shape_scores(answers, examples), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--meshes", type=Path, default=Path(__file__).parents[2] / "shared/data/meshes")
    options = parser.parse_args()

    names = catalogue_sample(30 if options.quick else 150, "test")
    whole, random = twin_examples(names, 0), np.random.default_rng(0)
    sets = {
        "test objects": whole,
        "part of the steps": [example.shortened(random) for example in whole[:45]],
        "random taps": twin_examples(names[:45], 1, RandomTaps()),
        "bare points": [example.bare() for example in whole],
    }
    if not options.quick and options.meshes.is_dir():
        sets["real meshes"] = twin_examples(list(meshes_that_fit(options.meshes)), 0)
    models = {"ours": ShapeModel.load()} | ({} if options.quick else twin_baselines(PaperRecipe(), progress=True))
    models["ours"].predict(whole[0].contacts)  # compiles

    print(f"{'Chamfer-L1, mm':20}{'count':>6}{'floor':>7}", *(f"{name.removesuffix('_score'):>18}" for name in models))
    results = {}
    for title, examples in sets.items():
        results[title] = {name: score(model, examples) for name, model in models.items()}
        floor = np.mean([sampling_floor(example.cloud) for example in examples])
        cells = (f"{1e3 * scores['score']:18.2f}" for scores, _ in results[title].values())
        print(f"{title:20}{len(examples):6}{1e3 * floor:7.2f}", *cells, flush=True)
    for title, measure in (("median ms", np.median), ("slowest ms", np.max)):
        print(f"{title:33}", *(f"{1e3 * measure(seconds):18.1f}" for _, seconds in results["test objects"].values()))
    print(f"\nThe test objects' own surfaces as even points: {1e3 * even_floor(names):.2f} mm")
    for title, by_model in results.items():
        scores = by_model["ours"][0]
        print(
            f"Ours, {title}: worst {1e3 * scores['worst']:.1f} mm, calibration error {scores['calibration_error']:.2f}"
        )
    by_category = results["test objects"]["ours"][0]["categories"]
    print("Ours, by category:", ", ".join(f"{name} {1e3 * error:.1f}" for name, error in by_category.items()))


if __name__ == "__main__":
    main()
