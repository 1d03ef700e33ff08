"""What the page says, as its reader sees it."""

import html
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from evaluation.experiments import experiment_of, fixed_system, noisy_system, random_labels, tagging_of

from earmark.corpus.songs import Skipped, Song
from earmark.corpus.tags import Labels, Tag
from earmark.evaluation.assessment import assess
from earmark.learning.base import priors
from earmark.report import figures, glossary, inspection, left_out, page, tables
from earmark.report.paths import RelativePaths

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
NO_FIGURE = figures.Rendering({"svg": b""}, 1, b"", [])
LABELS = random_labels(200, {"genre": 3, "mood": 2}, classes=["mood"])


def render(experiment, tagging=None, folder=Path("/results")):
    return page.render(assess(experiment), NO_FIGURE, folder, tagging or tagging_of(experiment))


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", re.sub("<t[dh]", r" \g<0>", markup))).split())


def element(markup, name):
    """Return the inside of an element that has none of its kind in it, and no templates."""
    markup = re.sub("<template>.*?</template>", "", markup, flags=re.DOTALL)
    return re.search(rf'<(\w+)[^>]* id="{name}"[^>]*>(.*?)</\1>', markup, re.DOTALL)[2]


def rows_of(table):
    return [dict(zip(table.header, row, strict=True)) for row in table.rows]


def trio(**more):
    skills = {"mfcc": 1.4, "best": 0.8, "drums": 3}
    systems = [noisy_system(name, LABELS, skill, seed) for seed, (name, skill) in enumerate(skills.items())]
    if "reruns" in more:
        systems = [replace(each, reruns=[noisy_system("", LABELS, skills[each.name], 9).load]) for each in systems]
    return experiment_of(LABELS, systems, **more)


@pytest.mark.parametrize(
    "design",
    [{"folds": 10}, {"folds": 2}, {"folds": 1, "training": LABELS}, {"reruns": [np.arange(200) // 40]}],
    ids=["ten folds", "two folds", "fixed split", "repeats"],
)
def test_the_figures_are_the_saved_models_and_agree_with_the_tables(design):
    experiment = trio(**design)
    assessment, markup = assess(experiment), render(experiment)
    summary = {row["system"]: row for row in rows_of(tables.summary(assessment))}
    best, lead = summary["best"], words(element(markup, "model"))
    assert "is the system best" in lead
    assert "AROC {aroc:.1f} [{aroc_low:.1f}, {aroc_high:.1f}]".format(**best) in lead
    assert "MAP {map:.1f} [{map_low:.1f}, {map_high:.1f}] · chance {chance_map:.1f}".format(**best) in lead
    assert f"Accuracy {best['accuracy']:.1f}" in lead

    listed = re.findall(r"(mfcc|best|drums)(?: saved model)? (\d+\.\d)", words(element(markup, "summary")))
    assert listed == [(name, f"{summary[name]['aroc']:.1f}") for name in ("drums", "mfcc", "best")]
    by_tag = words(element(markup, "tag-table"))
    for row in rows_of(tables.per_tag(assessment)):
        line = "{tag} {category} {positives} {aroc:.1f} [{aroc_low:.1f}, {aroc_high:.1f}] {map:.1f}".format(**row)
        assert (line in by_tag) == (row["system"] == "best")

    standing = words(element(markup, "standing"))
    margin = summary["drums"]["aroc"] - summary["mfcc"]["aroc"]
    assert f"{margin:.1f} points above mfcc. That margin is significant" in standing
    assert "The saved model, best, is number 3 of 3" in standing


def test_a_small_margin_is_not_called_significant():
    systems = [noisy_system(name, LABELS, 1, seed) for seed, name in enumerate("ab")]
    assert "is not significant" in words(element(render(experiment_of(LABELS, systems)), "standing"))


def test_all_tied_systems_are_named_and_a_perfect_score_is_not_called_chance():
    labels = Labels([Tag("mood", "calm")], np.array([[1], [1], [0], [0]], dtype=np.int8))
    systems = [fixed_system(name, 0.1 + 0.8 * labels.truth, labels) for name in ("mfcc", "drums", "best")]
    markup = render(experiment_of(labels, systems, folds=2))
    assert words(element(markup, "standing")) == "best, mfcc and drums tie for the highest AROC, 100.0."
    assert "ranked these songs perfectly, but they are too few" in words(element(markup, "verdict"))


def test_a_model_that_was_not_evaluated_borrows_no_figures():
    markup = render(experiment_of(LABELS, [noisy_system("drums", LABELS, 2)]))
    lead = words(element(markup, "model"))
    assert "The saved model was not evaluated" in lead
    assert not re.search(r"\d\d\.\d", lead)
    assert "saved model" not in element(markup, "summary")


def test_scores_from_elsewhere_have_no_model_and_no_players():
    scores = np.random.default_rng(0).normal(20 * LABELS.truth - 50, 10)
    scores[0, 3:] = 80 * (1 - LABELS.truth[0, 3:]) - 80  # It sounds like the other mood.
    songs = [Song(f"song{row}") for row in range(200)]
    experiment = experiment_of(LABELS, [fixed_system("theirs", scores, LABELS, scores_file="x.csv")], songs=songs)
    markup = render(experiment, tagging_of(experiment, model_features=()))
    assert "saves no model" in words(element(markup, "model"))
    assert "Change" in element(markup, "suspects")
    assert not re.search('id="predictions"|data-url=|earmark review', markup)


def test_a_system_is_described_by_what_it_had_and_not_by_its_name():
    own = {"features": ("mert", "mfcc_hmm32"), "learner": "sklearn.svm.SVC", "options": {"C": 2}, "changed": ("C",)}
    described = glossary.describe(noisy_system("mfcc", LABELS, 1, **own))
    assert described == "SVC with its own C on mert and timbre over time (32-state HMM)"


def test_predictions_are_listed_with_the_songs_that_got_none():
    experiment = trio(skipped=[Skipped("mute", "", "prediction", "no features")])
    new = [Song(name, f"/music/{name}.mp3") for name in ("sure", "odd", "mute")]
    rows = [("/music/sure.mp3", "genre", "genre 1", 0.9), ("/music/odd.mp3", "genre", "", None)]
    markup = render(experiment, tagging_of(experiment, new, rows))
    assert "203 songs, 200 of them scored" in words(markup)
    assert words(element(markup, "predicted")).endswith("sure genre: genre 1 90% odd none")
    assert 'data-url="../music/sure.mp3"' in element(markup, "predicted")
    assert all(step in element(markup, "predictions") for step in ("earmark review", "earmark write"))


def test_a_tags_details_come_from_the_saved_model_though_another_system_wins_it():
    labels = random_labels(100, {"genre": 2})
    perfect = 0.1 + 0.8 * labels.truth
    other = fixed_system("other", perfect, labels, importances=[[("loudness", 1.0)], [("pitch", 1.0)]])
    best = fixed_system("best", np.abs([0, 1] - perfect), labels)
    details = inspection.tag_details(assess(experiment_of(labels, [other, best], folds=2)))
    assert [{cell.truth for cell in each.top_songs} for each in details] == [{1}, {0}]
    assert (details[1].booster, details[1].importances) == ("other", [("pitch", 1.0)])


def test_each_wrong_label_is_one_row_and_a_song_without_data_is_none():
    labels = random_labels(200, {"genre": 3})
    labels.truth[:5] = [[1, 0, 0], [0, 0, 0], [1, 1, 1], [1, 1, 1], [0, 0, 1]]
    labels.truth[7::5] = 1  # so that the training prior in the fold of song 2 is lower than the prior of all songs
    scores = 0.01 + 0.9 * labels.truth
    labels.truth[:5] = [[0, 0, 0], [0, 1, 0], [1, 1, 1], [-1, -1, -1], [1, 0, 0]]
    scores[2] = priors(labels.rows(np.arange(200) % 5 != 2))
    experiment = experiment_of(labels, [fixed_system("mfcc", scores, labels)])
    assessment = assess(experiment)
    found = {each.row: (each.unlikely, each.likely) for each in inspection.shown_errors(assessment, assessment.subject)}
    assert found == {0: (None, 0), 1: (1, None), 4: (0, 2)}
    row = "Title 4 Artist 4 ../music/4.mp3 genre: genre 0 Change genre 0 0.01 to genre 2 0.91"
    assert row in words(element(render(experiment), "suspects"))

    playlists = assess(replace(experiment, labels=replace(labels, positive_only=("genre",))))
    assert {each.likely for each in inspection.shown_errors(playlists, playlists.subject)} == {None}


def test_dropped_songs_are_told_from_used_ones_and_none_crowds_out_the_others():
    skipped = [Skipped(f"song{row}", "", "lyrics", "no lyrics") for row in range(5000)]
    skipped += [Skipped("a", "/a.mp3", "song", "left out"), Skipped("a", "/a.mp3", "audio", "cut off")]
    skipped += [Skipped("", "/cover.jpg", "side file", "broken"), Skipped("cover", "", "system", "no covers")]
    assert [(group.title, group.total, group.rows[0]) for group in left_out.grouped(skipped)] == [
        ("Songs left out", 1, ("a", "audio: cut off")),
        ("Cover and lyrics files ignored", 1, ("/cover.jpg", "broken")),
        ("Songs used without some of their data", 5000, ("song0", "lyrics: no lyrics")),
        ("Systems not run", 1, ("cover", "no covers")),
    ]


def test_notes_show_code_as_code_and_markup_as_text():
    assert "Set <code>tags: &lt;b&gt;</code> &amp; run" in render(trio(notes=["Set `tags: <b>` & run"]))


@pytest.mark.parametrize(
    ("folder", "text", "expected"),
    [
        ("/home/me/work/results", "no such file: /home/me/My Music/a.mp3", "no such file: ../../My Music/a.mp3"),
        ("/home/me/work/results", '["/home/me/work/a", "/mnt/b"]', '["../a", "../../../../mnt/b"]'),
        ("/home/me/work/results", "/home/me", "~"),
        ("/scratch/results", "file:///home/me/a.mp3 or /Users/bob/b.mp3", "~/a.mp3 or ~/b.mp3"),
        ("/scratch/results", r"C:\Users\bob\b.mp3", r"~\b.mp3"),
        ("/scratch/results", "AC/DC, Pop / Rock, https://example.org/a", "AC/DC, Pop / Rock, https://example.org/a"),
    ],
)
def test_paths_in_text_start_from_the_page_or_the_home_folder(folder, text, expected, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    assert RelativePaths(Path(folder)).in_text(text) == expected


def test_no_absolute_path_is_on_the_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    songs = [Song(f"{tmp_path}/{row}.mp3", f"{tmp_path}/{row}.mp3") for row in range(201)]
    file = songs[-1].path
    experiment = trio(
        songs=songs[:-1],
        skipped=[Skipped(file, file, "tags", f"cannot read {file}"), Skipped("", file, "side file", "broken")],
        duplicates=[[songs[0].id, songs[1].id]],
        notes=[f"Read `{file}`."],
        settings={"songs": file, "playlists": [file], "features": {"own": {"weights": file}}},
    )
    own = replace(experiment.systems[0], features=("a",), learner="b", options={"c": file}, changed=("c",))
    tagging = tagging_of(experiment, songs[-1:], [(file, "genre", "genre 0", 0.9)])
    markup = render(replace(experiment, systems=[own]), tagging, tmp_path / "results").replace("<wbr>", "")
    assert tmp_path.name not in markup
    assert "earmark write results/predictions.csv" in markup
