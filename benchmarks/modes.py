"""Vibration modes: accuracy, invariance and speed on one core, beside TetGen and NGSolve.

Name the sections to run, or none for all. `peer` and `further` need `pip install tetgen ngsolve`, and minutes.
"""

import argparse
import json
import time
import timeit
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh
from manifold3d import CrossSection, Manifold
from measuring import peak_megabytes
from scipy.sparse.linalg import LinearOperator, eigsh
from scipy.spatial.transform import Rotation
from threadpoolctl import threadpool_limits

from sonictap.assets import catalogue
from sonictap.assets.loading import list_objects, load_object
from sonictap.assets.materials import Material, material
from sonictap.assets.objects import ObjectModel, Part, Surface
from sonictap.twin.modes import Mount, solve
from sonictap.workflows.modes import find_modes

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
COUNT = 64


def bare(mesh: trimesh.Trimesh, substance: Material, wall: float | None = None) -> ObjectModel:
    vertices, faces = np.array(mesh.vertices), np.array(mesh.faces, np.int32)
    surface = Surface(vertices, faces, np.zeros(len(faces), int), np.full(len(faces), -1))
    return ObjectModel("mesh", "mesh", (Part("body", vertices, faces, substance, wall),), surface)


def references() -> Iterator[tuple[dict, trimesh.Trimesh, Material]]:
    for case in json.loads((DATA / "modes" / "references.json").read_text()):
        constants = {key: case[key] for key in ("youngs_modulus", "poisson_ratio", "density")}
        yield case, trimesh.load_mesh(DATA / "modes" / case["mesh"]), replace(material("steel"), **constants)


def errors(found: np.ndarray, expected: np.ndarray) -> str:
    relative = 100 * np.abs(found[: len(expected)] / expected - 1)
    return f"{relative.mean():6.2f}% {relative.max():6.2f}%"


def tetrahedra(mesh: trimesh.Trimesh, substance: Material, order: int, count: int) -> np.ndarray:
    """Frequencies from a quality mesh of at least 1,500 elements, a sparse Cholesky factor and shift-invert Lanczos."""
    import ngsolve as ng
    import tetgen
    from netgen.meshing import Mesh

    nodes, elements, *_ = tetgen.TetGen(np.array(mesh.vertices), np.array(mesh.faces, np.int32)).tetrahedralize(
        switches=f"Qpq2a{mesh.volume / 1500:.15f}"
    )
    volume = Mesh(dim=3)
    volume.AddPoints(nodes)
    volume.AddElements(dim=3, index=volume.AddRegion("body", dim=3), data=elements.astype(np.int32), base=0)
    space = ng.VectorH1(ng.Mesh(volume), order=order)
    u, v = space.TnT()
    nu, shift = substance.poisson_ratio, (2 * np.pi * 100) ** 2
    shear = substance.youngs_modulus / (2 * (1 + nu))
    strain = ng.InnerProduct(ng.Sym(ng.Grad(u)), ng.Sym(ng.Grad(v))) + nu / (1 - 2 * nu) * ng.div(u) * ng.div(v)
    inertia = substance.density * u * v
    shifted = ng.BilinearForm((2 * shear * strain + shift * inertia) * ng.dx, symmetric=True).Assemble().mat
    mass = ng.BilinearForm(inertia * ng.dx, symmetric=True).Assemble().mat
    given, result = mass.CreateColVector(), mass.CreateColVector()

    def operator(matrix: ng.BaseMatrix) -> LinearOperator:
        def product(vector: np.ndarray) -> np.ndarray:
            given.FV().NumPy()[:] = vector.ravel()
            result.data = matrix * given
            return result.FV().NumPy().copy()

        return LinearOperator((space.ndof, space.ndof), product, dtype=float)

    inverse = operator(shifted.Inverse(inverse="sparsecholesky"))
    values, _ = eigsh(operator(shifted), count + 6, operator(mass), sigma=0, OPinv=inverse, tol=1e-4)
    return np.sqrt(np.sort(values)[6:] - shift) / (2 * np.pi)


def accuracy(quick: bool) -> None:
    print(f"{'reference':20} seconds    mean   worst | turned and subdivided" + ("" if quick else " | fineness 2"))
    turn = np.eye(4)
    turn[:3, :3], turn[:3, 3] = Rotation.from_rotvec([0.4, 0.9, -1.3]).as_matrix(), (0.3, -0.1, 0.2)
    for case, mesh, substance in references():
        expected, wall = np.array(case["frequencies_hz"]), case.get("wall_thickness")
        basis = solve(bare(mesh, substance, wall), cache=False)
        moved = solve(bare(mesh.subdivide().apply_transform(turn), substance, wall), cache=False).frequencies_hz
        row = f"{case['mesh']:20} {basis.solve_seconds:7.2f} {errors(basis.frequencies_hz, expected)}"
        row += f" | {errors(moved, basis.frequencies_hz[:COUNT])}"
        if not quick:
            row += f" | {errors(solve(bare(mesh, substance, wall), fineness=2, cache=False).frequencies_hz, expected)}"
        print(row, flush=True)


def further_shapes() -> Iterator[tuple[str, Manifold]]:
    """Solids, in millimetres, that are not among the references."""

    def turned(profile: list[tuple[float, float]], sides: int = 32) -> Manifold:
        return CrossSection([profile]).revolve(sides)

    rod, box = Manifold.cylinder, Manifold.cube
    yield "bowl", turned([(0, 0), (30, 0), (58, 22), (70, 55), (66.5, 55), (55, 24), (29, 5), (0, 5)])
    pan = turned([(0, 0), (55, 0), (62, 40), (59, 40), (52.5, 3), (0, 3)])
    yield "saucepan", pan + box((110, 16, 6)).translate((59.5, -8, 27))
    yield "tray", box((120, 80, 35)) - box((114, 74, 35)).translate((3, 3, 3))
    yield "comb", sum((box((5, 50 - 6 * k, 4)).translate((9 * k, 0, 0)) for k in range(5)), box((41, 10, 4)))
    yield "dumbbell", rod(150, 7, 7, 16) + rod(25, 28, 28, 6) + rod(25, 28, 28, 6).translate((0, 0, 125))
    yield "spanner", box((150, 14, 5)).translate((0, -7, 0)) + rod(9, 17, 17, 20) - rod(9, 10, 10, 6)
    yield (
        "bottle",
        turned([(0, 0), (32, 0), (32, 110), (13, 145), (13, 190), (9, 190), (9, 144), (29, 109), (29, 6), (0, 6)], 24),
    )
    # The solver's constants were fitted with the shapes above in view, and not with these.
    yield (
        "bell",
        turned([(0, 62), (16, 60), (24, 48), (28, 20), (40, 0), (44, 2), (32, 22), (28, 50), (18, 65), (0, 67)], 24),
    )
    yield (
        "I-beam",
        box((140, 40, 3)) + box((140, 3, 36)).translate((0, 18.5, 0)) + box((140, 40, 3)).translate((0, 0, 33)),
    )
    legs = [box((8, 8, 60)).translate((x, y, 0)) for x in (4, 68) for y in (4, 48)]
    yield "stool", sum(legs, box((80, 60, 5)).translate((0, 0, 58)))
    yield (
        "pipe tee",
        (
            rod(100, 14, 14, 16)
            + rod(50, 11, 11, 16).rotate((90, 0, 0)).translate((0, 0, 45))
            - rod(100, 11, 11, 16)
            - rod(50, 8, 8, 16).rotate((90, 0, 0)).translate((0, 0, 45))
        ),
    )


def further(quick: bool) -> None:
    print(f"{'against cubic tets':20} seconds    mean   worst")
    substance = material("aluminium")
    for name, shape in list(further_shapes())[3:6] if quick else further_shapes():
        triangles = shape.to_mesh()
        mesh = trimesh.Trimesh(triangles.vert_properties / 1000, triangles.tri_verts)
        basis = solve(bare(mesh, substance), cache=False)
        expected = tetrahedra(mesh, substance, 3, 16)
        print(f"{name:20} {basis.solve_seconds:7.2f} {errors(basis.frequencies_hz, expected)}", flush=True)


def peer(quick: bool) -> None:
    print(f"{'from the file':20} seconds    mean   worst | quadratic tets    mean   worst | times faster")
    ratios = []
    for case, _, substance in references():
        if "quadratic_baseline" not in case or (quick and case["quadratic_baseline"]["seconds"] > 10):
            continue
        path, expected = DATA / "modes" / case["mesh"], np.array(case["frequencies_hz"])
        constants = {key: case[key] for key in ("youngs_modulus", "poisson_ratio", "density")}
        ours = find_modes({"mesh": path, "units": "m", "solid": True, **constants}, cache=False)
        started = time.perf_counter()
        theirs = tetrahedra(trimesh.load_mesh(path), substance, 2, COUNT)
        seconds = time.perf_counter() - started
        ratios.append(seconds / ours.solve_seconds)
        row = f"{case['mesh']:20} {ours.solve_seconds:7.2f} {errors(ours.frequencies_hz, expected)}"
        print(f"{row} | {seconds:14.1f} {errors(theirs, expected)} | {ratios[-1]:.1f}", flush=True)
    print(f"geometric mean: {np.exp(np.mean(np.log(ratios))):.1f} times faster")


def speed(quick: bool) -> None:
    names = catalogue.names()
    drawn = np.random.default_rng(0).choice(names, 9 if quick else 45, replace=False)
    meshes = list_objects(DATA / "meshes")[:: 10 if quick else 1]
    for title, sources in (("catalogue objects", [str(name) for name in drawn]), ("real meshes", meshes)):
        seconds = [find_modes(described(source), cache=False).solve_seconds for source in sources]
        slowest = Path(sources[int(np.argmax(seconds))]).name
        print(f"{len(sources)} {title}: median {np.median(seconds):.2f} s, most {max(seconds):.2f} s ({slowest})")
    print(f"peak memory: {peak_megabytes() / 1024:.2f} GB")
    model = load_object("can-000")
    basis = solve(model)
    modes, points, directions = basis.realise(), model.surface.vertices[:4], np.eye(3)[[0, 1, 2, 0]]
    for title, job in {
        "solve, from the cache": lambda: solve(model),
        "realise, mounted": lambda: basis.realise(mount=Mount(1e6)),
        "shapes at four points": lambda: modes.shapes_along(points, directions),
    }.items():
        print(f"{title}: {1e3 * min(timeit.repeat(job, number=10, repeat=5)) / 10:.3f} ms")


def described(source: str) -> str | dict:
    """A real mesh in steel, at a size that needs no guess of its units."""
    return source if source in catalogue.names() else {"mesh": source, "material": "steel", "size": 0.15}


def main() -> None:
    sections = {"speed": speed, "accuracy": accuracy, "peer": peer, "further": further}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    parser.add_argument("--quick", action="store_true", help="samples only, and no further shapes unless named")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for name in arguments.sections or list(sections)[: 3 if arguments.quick else 4]:
            sections[name](arguments.quick)
            print()


if __name__ == "__main__":
    main()
