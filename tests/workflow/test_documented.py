"""The worked examples of the docs, run as they are printed."""

import io
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import mediafile
import mutagen
import pandas as pd
import pytest
from running import RATE, earmark, first_screen, result, tune

from earmark.audio.encode import write_audio
from earmark.settings import Settings

ROOT = Path(__file__).parents[2]


def follow(text, folder):
    """Save each named file, and run each command and script in a part of a page. Return what they printed."""
    printed = []
    for name, language, block in re.findall(r"(?:`(\S+)`:\n\n)?```(\w*)\n(.*?)```", text, re.DOTALL):
        if name:
            (folder / name).write_text(block)
        elif language == "python":
            (folder / "script.py").write_text(block)
            printed.append(subprocess.check_output([sys.executable, "script.py"], cwd=folder, text=True))
        for line in block.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line.replace("~/", f"{folder}/"), comments=True)
            assert program == "earmark"
            target = arguments[-1] if ">" in arguments else None
            if arguments == ["review"]:
                printed.append(first_screen(folder))
            else:
                printed.append(earmark(folder, *(arguments[:-2] if target else arguments)).stdout)
            if target:
                (folder / target).write_text(printed[-1])
    return printed


def section(page, heading):
    return (ROOT / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]


@pytest.mark.slow
def test_a_table_becomes_a_system(moved):
    follow(section("docs/extending.md", "A table"), moved)
    assert result(moved, "summary.csv").system.tolist() == ["mfcc", "tempo"]
    assert result(moved, "scores.parquet").query("system == 'tempo'").id.nunique() == 24


@pytest.mark.slow
def test_a_feature_file_becomes_a_system(moved):
    _, tagged = follow(section("docs/extending.md", "A feature file"), moved)
    assert result(moved, "summary.csv").set_index("system").aroc["crossings"] > 70
    assert pd.read_csv(io.StringIO(tagged)).path.nunique() == 24


@pytest.fixture
def collection(tmp_path):
    """48 files, and their genres, which only the first half have."""
    files = [tmp_path / "Music" / f"{song}{('.mp3', '.flac', '.m4a')[song % 3]}" for song in range(48)]
    genres = ["Bright" if song % 2 else "Dark" for song in range(48)]
    for song, file in enumerate(files):
        tags = mediafile.MediaFile(write_audio(file, tune(song, bright=song % 2), RATE))
        tags.update({"artist": f"Artist {song // 2}", "genre": genres[song] if song < 24 else None})
        tags.save()
    return files, genres


@pytest.mark.slow
def test_the_readme_tags_the_untagged_half_of_a_folder(tmp_path, collection):
    files, genres = collection
    follow(section("README.md", "Tag your own library"), tmp_path)
    assert [mediafile.MediaFile(file).genres for file in files[:24]] == [[genre] for genre in genres[:24]]
    assert not any("EARMARK_GENRE=" in mutagen.File(file).pprint().upper() for file in files[:24])
    written = [re.findall(r"(?i)EARMARK_GENRE=.*(Bright|Dark)", mutagen.File(file).pprint()) for file in files[24:]]
    assert all(found in ([genre], []) for found, genre in zip(written, genres[24:], strict=True))
    assert sum(map(len, written)) >= 20  # it may decline a few
    assert not any(mediafile.MediaFile(file).genre for file in files[24:])


@pytest.mark.slow
def test_the_collectors_guide(tmp_path, collection):
    files, _ = collection
    (tmp_path / "Music/workout.m3u").write_text("\n".join(file.name for file in files[1:8:2]))
    before = [file.read_bytes() for file in files]
    learned, app, _, found, playlist, preview, written, undone = follow(
        (ROOT / "docs/guide-collector.md").read_text(), tmp_path
    )
    assert "Learned 3 tags" in learned
    assert "<title>" in app
    assert len(pd.read_csv(io.StringIO(found))) == 5
    assert all(int(Path(line).stem) % 2 for line in [line for line in playlist.splitlines() if line[0] != "#"][:10])
    count = int(re.search(r"Would change (\d+) files", preview)[1])
    assert count >= 20
    assert f"Changed {count} files" in written
    assert f"Restored {count} files" in undone
    assert [file.read_bytes() for file in files] == before


@pytest.mark.slow
def test_the_researchers_guide(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    *_, from_python = follow((ROOT / "docs/guide-researcher.md").read_text(), tmp_path)
    tests = pd.read_csv(tmp_path / "study/significance.csv").query("system == 'probe' and metric == 'aroc'")
    assert 0 < tests.set_index("against").p_corrected["probe without rhythm"] <= 1
    assert "linear" in (tmp_path / "study/summary.tex").read_text()
    refitted = json.loads((tmp_path / "study/logs/train_fold/0.log").read_text())["computed"]
    assert set(refitted) == {"train probe", "train probe without mfcc", "train probe without rhythm"}
    assert "forest" in from_python


def test_the_schema_and_the_settings_page_follow_the_settings():
    schema = json.loads((ROOT / "workflow/schemas/config.schema.json").read_text())
    assert schema == Settings.model_json_schema(), "run `make schema`"
    documented = re.findall(r"^\| `(\w+)` \|", section("docs/settings.md", "Keys"), re.MULTILINE)
    assert sorted(documented) == sorted(Settings.model_fields)


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")):
        for target in re.findall(r"\]\((?!https?:)([^)]+)", page.read_text()):
            file, _, anchor = target.partition("#")
            linked = page.parent / (file or page.name)
            assert linked.exists(), f"{page.name} links to {target}"
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, f"{page.name} links to {target}"


@pytest.mark.slow
def test_the_python_page_runs_as_a_plain_script(moved):
    [printed] = follow((ROOT / "docs/python.md").read_text(), moved)
    assert "best_handcrafted" in printed
    assert "music/23.flac" in printed
