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
from running import RATE, earmark, result, tune

from earmark.audio.encode import write_audio
from earmark.settings import Settings

ROOT = Path(__file__).parents[2]


def follow(text, folder):
    """Save each named file and run each command in a part of a page. Return what the commands printed."""
    printed = []
    for name, language, block in re.findall(r"(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)```", text, re.DOTALL):
        if name:
            (folder / name).write_text(block)
        for line in block.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line.replace("~/", f"{folder}/"), comments=True)
            assert program == "earmark"
            target = arguments[-1] if ">" in arguments else None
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


@pytest.mark.slow
def test_the_walk_through_tags_the_untagged_half_of_a_folder(tmp_path):
    files = [tmp_path / "Music" / f"{song}{('.mp3', '.flac', '.m4a')[song % 3]}" for song in range(48)]
    genres = ["Bright" if song % 2 else "Dark" for song in range(48)]
    for song, file in enumerate(files):
        tags = mediafile.MediaFile(write_audio(file, tune(song, bright=song % 2), RATE))
        tags.update({"artist": f"Artist {song // 2}", "genre": genres[song] if song < 24 else None})
        tags.save()
    labelled = [file.read_bytes() for file in files[:24]]
    follow(section("README.md", "Tag your own library"), tmp_path)
    assert [file.read_bytes() for file in files[:24]] == labelled
    for file, genre in zip(files[24:], genres[24:], strict=True):
        assert re.search(rf"(?i)EARMARK_GENRE=.*{genre}", mutagen.File(file).pprint())
        assert not mediafile.MediaFile(file).genre


def test_the_schema_and_the_settings_page_follow_the_settings():
    schema = json.loads((ROOT / "workflow/schemas/config.schema.json").read_text())
    assert schema == Settings.model_json_schema(), "run `make schema`"
    documented = re.findall(r"^\| `(\w+)` \|", section("docs/settings.md", "Keys"), re.MULTILINE)
    assert sorted(documented) == sorted(Settings.model_fields)


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


@pytest.mark.slow
def test_the_python_page_runs_as_a_plain_script(moved):
    (moved / "script.py").write_text(
        re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[1]
    )
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=moved, text=True)
    assert "best_handcrafted" in printed
    assert "music/23.flac" in printed
