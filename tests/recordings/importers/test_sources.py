import pytest

from sonictap.errors import InputError
from sonictap.recordings.importers import sources
from sonictap.recordings.importers.label_tables import write_label_table
from sonictap.recordings.importers.sources import list_recordings

CLEAN = "file,label,object_id,trial\na 1.wav,metal,pan,01\nsub/café.wav,céramique,mug,02\n"


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def described(source, **options):
    return [(e.name, e.labels.get("label"), e.object, e.metadata) for e in list_recordings(source, **options).entries]


def test_sub_folders_give_split_label_and_object(tmp_path):
    make(tmp_path, "Test/wood/box/a.WAV", "train/wood/b.flac", "train/Wood/c.wav", "loose.npy")
    make(tmp_path, "README.txt", "train/wood/._b.flac", "__MACOSX/d.wav", "photo.jpg")
    (tmp_path / "train" / "loop").symlink_to(tmp_path)
    assert described(tmp_path) == [
        ("Test/wood/box/a.WAV", "wood", "wood/box", {"split": "test"}),
        ("loose.npy", None, "", {}),
        ("train/Wood/c.wav", "wood", "", {"split": "train"}),
        ("train/wood/b.flac", "wood", "", {"split": "train"}),
    ]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        ("sep=;\nTaps of May;;;\n;;;\n" + CLEAN.replace(",", ";") + ";;;\n").replace("\n", "\r\n").encode(),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("file,label,object_id", " File Name , CLASS ,Object").replace(",", ", ").encode(),
        CLEAN.replace("file", "Aufnahme").encode(),
        CLEAN.replace("é", "e\N{COMBINING ACUTE ACCENT}").encode(),
        CLEAN.replace(".wav", "").replace("sub/", "").encode(),
        CLEAN.replace("sub/", "C:\\Users\\me\\SUB\\").encode(),
    ],
)
def test_every_way_to_save_a_table_gives_the_same_labels(tmp_path, content):
    make(tmp_path, "a 1.wav", "sub/café.wav")
    (tmp_path / "labels.csv").write_bytes(content)
    expected = [("a 1.wav", "metal", "pan", {"trial": "01"}), ("sub/café.wav", "céramique", "mug", {"trial": "02"})]
    assert described(tmp_path) == described(tmp_path / "labels.csv") == expected


def test_missing_and_unlisted_files_are_named(tmp_path):
    make(tmp_path, "a.wav", "extra.wav")
    (tmp_path / "labels.csv").write_text("a.wav,metal\ngone.wav,wood\n")
    listing = list_recordings(tmp_path)
    assert [entry.labels for entry in listing.entries] == [{"label": "metal"}]
    assert [(name, flaw.kind) for name, flaw in listing.problems] == [
        ("gone.wav", "missing"),
        ("extra.wav", "unlisted"),
    ]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("file,label\nx/a.wav,metal\nx/a.wav,wood\n", "listed again"),
        ("file,label\na.wav,metal\n", "could be x/a.wav or y/a.wav"),
        ("file,tool,force\nx/a.wav,fork,3\n", "--label-column"),
        ("file,label\nx/a.wav,metal, thin\n", "line 2: 3 cells"),
        ("file,label,Label\nx/a.wav,metal,wood\n", "two columns"),
    ],
)
def test_ambiguous_tables_are_refused(tmp_path, table, cause):
    make(tmp_path, "x/a.wav", "y/a.wav")
    (tmp_path / "labels.csv").write_text(table)
    with pytest.raises(InputError, match=cause):
        list_recordings(tmp_path)


def test_a_table_and_its_column_can_be_chosen(tmp_path):
    make(tmp_path, "audio/a.wav")
    (tmp_path / "old.csv").write_text("file,label\na.wav,metal\n")
    (tmp_path / "new.csv").write_text("file,label,Tool\na.wav,wood,fork\n")
    with pytest.raises(InputError, match="--table"):
        list_recordings(tmp_path)
    assert described(tmp_path, table=tmp_path / "new.csv", label_column="tool")[0][:2] == ("audio/a.wav", "fork")


def test_row_numbers_are_not_taken_for_labels(tmp_path):
    make(tmp_path, "a.wav")
    (tmp_path / "labels.csv").write_text(",file,stuff\n0,a.wav,felt\n")
    assert described(tmp_path)[0][:2] == ("a.wav", "felt")


def test_a_series_that_mentions_a_file_is_no_label_table(tmp_path):
    (tmp_path / "run.csv").write_text("Saved as,run.csv\nt,x\n0,1\n0.1,2\n")
    assert described(tmp_path) == [("run.csv", None, "", {})]


def test_too_many_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MOST_FILES", 2)
    make(tmp_path, "a.wav", "b.wav", "c.wav")
    with pytest.raises(InputError, match="over 2 files"):
        list_recordings(tmp_path)


@pytest.mark.parametrize(("label", "code_page"), [("céramique", "cp1252"), ("стекло", "cp1251"), ("陶瓷", "gbk")])
def test_no_code_page_is_guessed(tmp_path, label, code_page):
    make(tmp_path, "a.wav", "b.wav")
    table = f"file,label\na.wav,€\nb.wav,{label}\n"
    (tmp_path / "labels.csv").write_bytes(table.encode())
    assert [found[1] for found in described(tmp_path)] == ["€", label]
    (tmp_path / "labels.csv").write_bytes(table.replace("€", "x").encode(code_page))
    with pytest.raises(InputError, match=r"line 3: .*CSV UTF-8"):
        list_recordings(tmp_path)


def test_phone_recordings_and_spreadsheets_are_not_passed_over(tmp_path):
    make(tmp_path, "wood/a.m4a", "wood/b.m4a", "wood/b.wav", "wood/c.opus", "labels.xlsx")
    listing = list_recordings(tmp_path)
    assert [entry.name for entry in listing.entries] == ["wood/a.m4a", "wood/b.wav", "wood/c.opus"]
    assert [(name, "CSV" in flaw.detail) for name, flaw in listing.problems] == [("labels.xlsx", True)]
    with pytest.raises(InputError, match="a spreadsheet"):
        list_recordings(tmp_path, table=tmp_path / "labels.xlsx")
    (tmp_path / "labels.csv").write_text("file,label\nwood/b.m4a,oak\n")
    assert described(tmp_path) == [("wood/b.wav", "oak", "", {})]


def test_a_written_table_holds_no_formula(tmp_path):
    write_label_table(tmp_path / "a.csv", [{"file": "a.wav", "=1+1": " =2+2"}])
    assert (tmp_path / "a.csv").read_text("utf-8-sig").splitlines() == ["file,'=1+1", "a.wav,' =2+2"]
