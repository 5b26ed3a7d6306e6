import base64
import io
import json
import re

import numpy as np
import pytest
import soundfile

from sonictap.recordings import DatasetWriter, EpisodeInfo, Signal, open_dataset
from sonictap.workflows import inspection_page
from sonictap.workflows.inspection import inspect_dataset

MARKUP = '</script><img src=x onerror="alert(1)">\x1b[2J'


def tap(hertz):
    tones = np.sin(2 * np.pi * np.outer([hertz, 3000, 5000, 5000], np.arange(4410) / 44_100)) / 2
    contact, material = [True, True, False, False], ["wood", "metal", "", ""]
    return {"audio": Signal(tones, 44_100), "contact": contact, "material": material}


@pytest.fixture
def folder(tmp_path):
    with DatasetWriter(tmp_path / "set") as writer:
        writer.write_episode(EpisodeInfo("twin", "hammer", labels={"category": "tool"}), [tap(500), tap(500)])
        slow = {"series": Signal(np.arange(5.0), 10)}
        writer.write_episode(EpisodeInfo("import", MARKUP, labels={"category": MARKUP, MARKUP: 1}), [slow])
        writer.write_episode(EpisodeInfo("hardware", labels={"category": "tool"}, complete=False), [])
    return tmp_path / "set"


def test_counts(folder, run_cli):
    found = run_cli("inspect", folder, "--json").json
    expected = {"episodes": 3, "incomplete": 1, "objects": 2, "steps": 3, "contacts": 4, "damage": []}
    assert {name: found[name] for name in expected} == expected
    assert found["digest"] == open_dataset(folder).digest
    assert found["materials"] == {"metal": 2, "wood": 2}
    assert found["labels"]["category"] == {"tool": 2, MARKUP: 1}
    assert found["signal_seconds"] == {"audio": 0.2, "series": 0.5}
    assert "\x1b" not in run_cli("inspect", folder).out


def test_damage_is_named_and_fails_the_command(folder, tmp_path, run_cli):
    (samples,) = (folder / "episodes" / "0000000").glob("samples-*")
    samples.write_bytes(samples.read_bytes()[:-100])
    (folder / "episodes" / "0000002" / "episode.json").write_text("{")
    result = run_cli("inspect", folder, "--json", "--page", tmp_path / "page.html")
    assert result.status == 1
    assert [re.findall(r"000000\d", line)[0] for line in json.loads(result.out)["damage"]] == ["0000002", "0000000"]
    assert "2 damaged" in (tmp_path / "page.html").read_text()
    assert len(inspect_dataset(folder, verify=False, page=tmp_path / "page.html").damage) == 1


def test_the_page_plays_each_materials_own_finger_and_keeps_text_as_text(folder, tmp_path):
    inspect_dataset(folder, page=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<img src=x" not in page
    assert page.count("</script>") == 1
    pitches = {}
    for label, sound in re.findall(r"<h3>(metal|wood)</h3>\s*<svg.*?audio/wav;base64,([^\"]+)", page, re.DOTALL):
        samples, _ = soundfile.read(io.BytesIO(base64.b64decode(sound)))
        pitches[label] = 10 * np.abs(np.fft.rfft(samples)).argmax()
    assert pitches == {"wood": 500, "metal": 3000}


def test_the_page_stops_growing_and_can_be_narrowed(tmp_path, monkeypatch):
    monkeypatch.setattr(inspection_page, "MOST_ROWS", 4)
    monkeypatch.setattr(inspection_page, "MOST_SOUNDS", 3)
    with DatasetWriter(tmp_path / "set") as writer:
        for number in range(9):
            writer.write_episode(EpisodeInfo("twin", f"mug-{number}"), [tap(500)])
    page = tmp_path / "page.html"
    inspect_dataset(tmp_path / "set", page=page)
    assert (page.read_text().count("<audio"), "first 4 of 9" in page.read_text()) == (3, True)
    inspect_dataset(tmp_path / "set", page=page, hear="MUG-7")
    assert set(re.findall(r"mug-\d", page.read_text())) == {"mug-7"}
