import json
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


@pytest.mark.parametrize("kind", ["stl_ascii", "obj", "off"])
def test_decimal_commas_and_utf_16_read_the_same(tmp_path, block, kind):
    content = export(block, kind).decode().replace(".", ",").encode("utf-16")
    assert volume(tmp_path, FORMATS[kind], content) == pytest.approx(block.volume)


def test_a_binary_stl_is_read_whole_or_not_at_all(tmp_path, block):
    content = b"solid with a facet ".ljust(80) + export(block, "stl")[80:]
    for stated in (12, 0):
        counted = content[:80] + struct.pack("<I", stated) + content[84:]
        assert volume(tmp_path, ".stl", counted) == pytest.approx(block.volume)
    with pytest.raises(InputError, match="says 8 faces and it holds 12"):
        volume(tmp_path, ".stl", content[:80] + struct.pack("<I", 8) + content[84:])


def test_gltf_finds_a_buffer_whose_name_has_spaces_and_accents(tmp_path, block):
    files = block.export(file_type="gltf", merge_buffers=True)
    document = json.loads(files["model.gltf"])
    buffer, document["buffers"][0]["uri"] = files[document["buffers"][0]["uri"]], "my%20th%C3%A9.bin"
    with pytest.raises(InputError, match=r"my thé\.bin, which must be copied"):
        volume(tmp_path, ".gltf", json.dumps(document).encode())
    (tmp_path / "my thé.bin").write_bytes(buffer)
    assert volume(tmp_path, ".gltf", json.dumps(document).encode("utf-8-sig")) == pytest.approx(block.volume)


def test_obj_keeps_numbered_materials_apart_and_passes_over_loose_edges(tmp_path):
    (path := tmp_path / "a.obj").write_text(
        "# C:\\scans\\\nv 0 0 0\nv 1 0 0 # a corner\nv 0 1 0\nv 0 0 1\n"
        "usemtl Material #25\nf 1 2 3 #4\nf 1 2\nusemtl Material #26 # blue\nf 1 2 4\nusemtl Material #25\nf -1 -2 -3\n"
    )
    areas = {names: mesh.area for names, mesh in reading.read_mesh(path).groups}
    assert areas == pytest.approx({("Material #25",): 0.5 + 0.75**0.5, ("Material #26",): 0.5})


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
        (".obj", "v 0 0 0\nv 1mm 0 0\nv 0 1 0\nf 1 2 3\n", "1mm"),
        (".obj", "v 0 0 0\nv .1 0 0\nv .2 0 0\nf 1 2 3\n", "no area"),
        (".obj", "v 0 0 0\nv .1 0 .1\nv 0 .1 0\nf 1 2 3\n", "flat"),
        (".stl", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (".obj", "\n<!DOCTYPE html>\n<html>", "a web page"),
        (".obj", "v 0 0 0\nv # lost\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "no coordinates"),
        (".off", "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n4000000000 0 1 2\n", "fewer corners than it says"),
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
