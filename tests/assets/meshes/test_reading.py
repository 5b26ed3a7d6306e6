import struct

import numpy as np
import pytest
import trimesh

from sonictap.assets.loading import load_object, mass
from sonictap.assets.meshes import reading
from sonictap.errors import InputError

FORMATS = {
    "stl": ".stl",
    "stl_ascii": ".STL",
    "obj": ".obj",
    "ply": ".ply",
    "ply_ascii": ".ply",
    "off": ".off",
    "glb": ".glb",
    "dae": ".dae",
}
TEXT_FORMATS = ["stl_ascii", "obj", "ply_ascii", "off"]


def export(mesh, kind):
    content = mesh.export(file_type="ply", encoding="ascii") if kind == "ply_ascii" else mesh.export(file_type=kind)
    return content.encode() if isinstance(content, str) else content


def volume(folder, suffix, content):
    (folder / f"mesh{suffix}").write_bytes(content)
    return mass(load_object({"mesh": folder / f"mesh{suffix}", "density": 1, "solid": True}))


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_solid(tmp_path, cup, kind):
    assert volume(tmp_path, FORMATS[kind], export(cup, kind)) == pytest.approx(cup.volume, rel=1e-4)


@pytest.mark.parametrize("kind", TEXT_FORMATS)
def test_text_saved_on_windows_reads_the_same(tmp_path, block, kind):
    content = b"\xef\xbb\xbf" + export(block, kind).replace(b"\n", b" \r\n") + b"\r\n\r\n"
    assert volume(tmp_path, FORMATS[kind], content) == pytest.approx(block.volume)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("share", [0, 0.3, 0.7, 0.9])
def test_a_truncated_file_is_refused(tmp_path, cup, kind, share):
    content = export(cup, kind)
    with pytest.raises(InputError, match=r"truncated|empty|no faces"):
        volume(tmp_path, FORMATS[kind], content[: int(share * len(content))].rstrip())


def prism_with_a_concave_end():
    outline = [(2, 1), (1, 1), (1, 2), (0, 2), (0, 0), (2, 0)]
    points = [f"{x * 0.04} {y * 0.04} {z}" for z in (0, 0.05) for x, y in outline]
    sides = [[k, (k + 1) % 6, (k + 1) % 6 + 6, k + 6] for k in range(6)]
    return points, [[0, 5, 4, 3, 2, 1], [6, 7, 8, 9, 10, 11], *sides]


@pytest.mark.parametrize("suffix", [".obj", ".off", ".ply"])
def test_concave_polygons_and_mixed_faces_keep_their_area(tmp_path, suffix):
    points, faces = prism_with_a_concave_end()
    counted = [" ".join(map(str, [len(face), *face])) for face in faces]
    ply = "ply|format ascii 1.0|element vertex 12|property float x|property float y|property float z"
    lines = {
        ".obj": [f"v {p} 1 0 0" for p in points] + ["f " + " ".join(f"{k - 12}//1" for k in f) for f in faces],
        ".off": ["OFF12 8 0", *points, *counted],
        ".ply": [
            *ply.split("|"),
            "element face 8",
            "property list uchar int vertex_indices",
            "end_header",
            *points,
            *counted,
        ],
    }[suffix]
    (path := tmp_path / f"prism{suffix}").write_text("\n".join(lines) + "\n")
    ((_, mesh),) = reading.read_mesh(path).groups
    assert mesh.area == pytest.approx(2 * 3 * 0.04**2 + 8 * 0.04 * 0.05)


@pytest.mark.parametrize(("order", "word"), [("<", "little"), (">", "big")])
def test_binary_ply_with_mixed_faces_and_other_properties(tmp_path, order, word):
    points, faces = prism_with_a_concave_end()
    header = (
        f"ply|format binary_{word}_endian 1.0|element vertex 12|property uchar red|property double x|"
        "property double y|property double z|element face 8|property list int uint32 vertex_index|"
        "property list uchar float texcoord|end_header|"
    )
    rows = [struct.pack(f"{order}B3d", 9, *map(float, point.split())) for point in points]
    rows += [struct.pack(f"{order}i{len(face)}IB2f", len(face), *face, 2, 0.1, 0.2) for face in faces]
    content = header.replace("|", "\n").encode() + b"".join(rows)
    assert volume(tmp_path, ".ply", content) == pytest.approx(3 * 0.04**2 * 0.05)


@pytest.mark.parametrize(
    ("suffix", "content", "cause"),
    [
        (".obj", "v 0 0 0\nv 1 0 0\nv 0 nan 0\nf 1 2 3\n", "not finite"),
        (".obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\n", "no faces"),
        (".obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 4\n", "beyond the 3"),
        (".obj", "v 0 0 0\nv 0,1 0 0\nv 0 0,1 0\nf 1 2 3\n", "0,1"),
        (".obj", "v 0 0 0\nv .1 0 0\nv .2 0 0\nf 1 2 3\n", "no area"),
        (".obj", "v 0 0 0\nv .1 0 .1\nv 0 .1 0\nf 1 2 3\n", "flat"),
        (".stl", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (".step", "ISO-10303-21;", "export it as one of"),
    ],
)
def test_a_bad_file_is_told_why(tmp_path, suffix, content, cause):
    with pytest.raises(InputError, match=cause):
        volume(tmp_path, suffix, content.encode())


@pytest.mark.parametrize("kind", FORMATS)
def test_too_many_faces_are_refused(tmp_path, block, kind, monkeypatch):
    assert reading.MAX_FACES >= 2_000_000
    monkeypatch.setattr(reading, "MAX_FACES", 11)
    with pytest.raises(InputError, match="12 faces, over the limit of 11"):
        volume(tmp_path, FORMATS[kind], export(block, kind))


def test_a_scene_places_each_instance(tmp_path, block):
    scene = trimesh.Scene()
    scene.add_geometry(block, geom_name="block")
    scene.graph.update("copy", geometry="block", matrix=trimesh.transformations.translation_matrix([0.02, 0, 0]))
    assert volume(tmp_path, ".glb", scene.export(file_type="glb")) == pytest.approx(np.prod([0.06, 0.06, 0.1]))
