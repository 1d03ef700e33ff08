import csv
import html
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from evaluation.experiments import (
    AWKWARD,
    awkward_experiment,
    experiment_of,
    fixed_system,
    noisy_system,
    random_labels,
    tagging_of,
    write_results,
)
from sklearn import metrics as reference

from earmark.corpus.cells import unescape
from earmark.corpus.songs import Skipped, Song
from earmark.corpus.tags import Labels, Tag
from earmark.evaluation.assessment import assess
from earmark.report import figures, tables, typeset
from earmark.report import page as report
from earmark.report.text import width

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
NO_FIGURE = figures.Rendering({"svg": b""}, 1, b"", [])


def frame(table):
    return pd.DataFrame(table.rows, columns=table.header)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    write_results(awkward_experiment(), folder)
    return folder


@pytest.mark.slow
def test_the_same_experiment_gives_the_same_bytes(awkward, tmp_path):
    write_results(awkward_experiment(), tmp_path)
    assert contents(tmp_path) == contents(awkward)


def test_the_page_links_every_file_and_nothing_on_the_network(awkward):
    links = set(re.findall(r'(?:href|src)="(?!#|data:)([^"]*)"', (awkward / "report.html").read_text("utf-8")))
    assert links - {"skipped.csv"} == set(contents(awkward)) - {"report.html", "summary.txt"}


def test_users_text_stays_text_in_the_page_and_the_figure(awkward):
    page = (awkward / "report.html").read_text("utf-8").replace("<wbr>", "")
    assert page.count("<script>") == 1
    assert all(text in html.unescape(page) for text in AWKWARD)
    drawn = [element.text for element in ElementTree.parse(awkward / "figures/aroc_by_category.svg").iter()]
    assert set(AWKWARD) <= set(drawn)


def test_no_cell_is_a_formula_and_the_escape_is_reversible(awkward):
    cells = {
        cell
        for path in awkward.glob("*.csv")
        for row in csv.reader(path.read_text("utf-8").splitlines())
        for cell in row
    }
    assert "=1+1" not in cells
    assert set(AWKWARD) <= set(map(unescape, cells))


def test_users_text_stays_text_in_latex_and_markdown(awkward):
    latex, markdown = ((awkward / name).read_text("utf-8") for name in ("summary.tex", "summary.md"))
    assert all(text in latex for text in (r"\$x\_1\$ &", r"50\% \& up &", r"\textless{}script\textgreater{}", "日本語"))
    assert all(text in markdown for text in (r"\$x_1\$", r"\<script\>", r"\[a\]\|\\b"))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(tmp_path):
    experiment = awkward_experiment()
    table = typeset.latex(assess(replace(experiment, systems=[s for s in experiment.systems if s.name.isascii()])))
    document = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{table}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document)
    run = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper.tex"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout.decode(errors="replace")


def test_a_script_without_a_font_is_noted_and_stays_text_in_the_svg(monkeypatch):
    monkeypatch.setattr(figures.font_manager, "findSystemFonts", list)
    labels = random_labels(30, {"気分": 2})
    figure = figures.aroc_by_category(assess(experiment_of(labels, [noisy_system("mfcc", labels, 1)])))
    assert "No installed font has 分気" in figure.notes[0]
    assert "気分" in figure.files["svg"].decode()


def test_the_plain_table_is_aligned_and_fits_a_terminal():
    labels = random_labels(40, {"mood": 3}, classes=["mood"])
    names = ["mfcc", "日本語" * 20, "a\nvery long name " * 5]
    text = typeset.plain(assess(experiment_of(labels, [noisy_system(name, labels, 9) for name in names])))
    assert len({width(line) for line in text.splitlines()[:6]}) == 1
    assert max(map(width, text.splitlines())) < 80


def test_means_go_over_folds_then_tags_and_left_out_folds_are_counted():
    labels = random_labels(60, {"genre": 2, "mood": 3})
    labels.truth[-3:] = 1
    labels.truth[:20, :2] = -1
    labels.truth[::3, 2] = 0
    labels.truth[:, 4] = 1
    system = noisy_system("mfcc", labels, 1, coverage=0.5)
    assessment, scores = assess(experiment_of(labels, [system], folds=3)), system.load().scores

    def mean_over_folds(metric, column):
        folds = [(labels.truth[fold::3, column], scores[fold::3, column]) for fold in range(3)]
        return 100 * np.mean([metric(t[t >= 0], s[t >= 0]) for t, s in folds if {0, 1} <= set(t)])

    summary, per_tag = frame(tables.summary(assessment)), frame(tables.per_tag(assessment))
    assert list(summary)[:3] == ["system", "aroc", "map"]
    for name, metric in (("aroc", reference.roc_auc_score), ("map", reference.average_precision_score)):
        expected = [mean_over_folds(metric, column) for column in range(4)]
        np.testing.assert_allclose(per_tag[name], [*expected, np.nan], atol=1e-4)
        np.testing.assert_allclose(summary[name], np.mean(expected), atol=1e-4)
        by_category = frame(tables.per_category(assessment))[name]
        np.testing.assert_allclose(by_category, [np.mean(expected[:2]), np.mean(expected[2:])], atol=1e-4)
    assert per_tag.folds_left_out.tolist() == [0, 0, 1, 0, 3]
    assert summary.loc[0, ["coverage", "tags", "tags_left_out", "folds_left_out"]].tolist() == [50, 4, 1, 4]
    assert "4 of 15 tag-fold pairs, including every fold of 1 tag." in typeset.left_out(assessment)


def test_classes_get_an_accuracy_and_a_confusion_table():
    labels = Labels([Tag("mood", "calm"), Tag("mood", "wild")], np.eye(2, dtype=np.int8)[[0, 0, 0, 1]], ("mood",))
    system = fixed_system("svm", [[0.9, 0.1], [0.4, 0.6], [0.3, 0.7], [0.2, 0.8]], labels)
    assessment = assess(experiment_of(labels, [system], folds=2))
    assert [row[2:] for row in tables.confusion(assessment).rows] == [
        ["calm", "calm", 1],
        ["calm", "wild", 2],
        ["wild", "wild", 1],
    ]
    assert frame(tables.per_category(assessment)).loc[0, ["accuracy", "chance_accuracy"]].tolist() == [50, 75]


def test_only_real_differences_are_marked():
    labels = random_labels(300, {"genre": 5})
    constant = fixed_system("constant", np.full(labels.truth.shape, 0.1), labels)
    systems = [noisy_system("good", labels, 2), noisy_system("twin", labels, 2), constant]
    tests = frame(tables.significance(assess(experiment_of(labels, systems, folds=10))))
    tests = tests[tests.metric != "f_measure"]
    marked = {(system, against) for system in ("good", "twin") for against in ("chance", "constant")}
    for _, rows in tests[tests.significant].groupby("metric"):
        assert set(zip(rows.system, rows.against, strict=True)) == marked
    assert tests.significant.sum() == 8
    assert tests.p_holm[0] == pytest.approx(3 * tests.p_corrected[0], rel=1e-3)


def test_each_system_is_loaded_once():
    labels, loads = random_labels(30, {"genre": 2}), []
    system = noisy_system("mfcc", labels, 1)
    counted = replace(system, load=lambda: loads.append(1) or system.load())
    experiment = experiment_of(labels, [counted])
    report.render(assess(experiment), NO_FIGURE, Path(), tagging_of(experiment))
    assert loads == [1]


def test_a_run_with_no_scorable_fold_says_so(tmp_path):
    truth = np.repeat(np.eye(2, dtype=np.int8), 6, axis=0)
    labels = Labels([Tag("game", "a"), Tag("game", "b")], truth, ("game",))
    write_results(experiment_of(labels, [noisy_system("mfcc", labels, 1)], folds=truth[:, 0]), tmp_path)
    assert pd.read_csv(tmp_path / "summary.csv")[["aroc", "map"]].isna().all(axis=None)
    for name in ("summary.txt", "report.html"):
        text = " ".join((tmp_path / name).read_text("utf-8").split())
        assert typeset.NOTHING_SCORABLE in text
        assert not re.search(r"\bnan\b", text)


@pytest.mark.parametrize(("songs", "folds"), [(12, 2), (12, 10), (3, 2)])
def test_a_tiny_run_has_a_page_without_nan(songs, folds):
    labels = random_labels(songs, {"genre": 3, "mood": 2}, classes=["mood"])
    systems = [noisy_system(name, labels, 1, seed) for seed, name in enumerate(["mfcc", "drums"])]
    experiment = experiment_of(labels, systems, folds=folds)
    page = report.render(assess(experiment), NO_FIGURE, Path(), tagging_of(experiment))
    assert "Confusion matrix" in page
    assert not re.search(r"\bnan\b", page)


@pytest.mark.slow
def test_the_page_stays_under_five_megabytes(tmp_path):
    labels = random_labels(25_000, {f"category {index}": 40 for index in range(5)})
    importances = [[(f"psychoacoustic.spectral_dissonance_{rank}", 0.1) for rank in range(10)]] * 200
    systems = [noisy_system(f"lyrics_topics{seed}", labels, 1, seed, importances=importances) for seed in range(18)]
    title = "夜に駆ける、とても長い曲の名前"
    songs = [
        Song(f"{row}", f"/home/user/Music/歌手の名前/アルバムの名前/{row} {title}.flac", title, "歌手の名前")
        for row in range(25_000)
    ]
    skipped = [Skipped(song.id, song.path, "lyrics", f"{song.path} has no lyrics") for song in songs]
    duplicates = [[song.path, song.id] for song in songs]
    experiment = experiment_of(labels, systems, folds=10, songs=songs, skipped=skipped, duplicates=duplicates)
    rows = [(song.path, *tag, 0.5) for row, song in enumerate(songs) for tag in labels.tags[row % 10 :: 10]]
    write_results(experiment, tmp_path, tagging_of(experiment, songs, rows))
    assert (tmp_path / "report.html").stat().st_size < 5_000_000


@pytest.mark.slow
def test_the_summary_agrees_with_an_independent_scorer_on_real_scores(shared):
    table, peers = shared / "data/tags/songs.csv", shared / "data/tags/peer_scores.parquet"
    songs = pd.read_csv(table, dtype=str, index_col="id").fillna("")
    scores = pd.read_parquet(peers).pivot(index="id", columns=["system", "category", "tag"], values="score")
    scores = scores.loc[songs.index].sort_index(axis=1)
    tags = [Tag(*tag) for tag in scores["peer_mfcc_svm"]]
    truth = [[name.casefold() in cell.casefold().split("; ") for cell in songs[category]] for category, name in tags]
    labels = Labels(tags, np.array(truth, dtype=np.int8).T)
    system = fixed_system("peer_mfcc_svm", scores["peer_mfcc_svm"], labels)
    name, aroc, mean_precision, *_ = tables.summary(
        assess(experiment_of(labels, [system], folds=songs.fold.astype(int)))
    ).rows[0]
    printed = subprocess.check_output([sys.executable, shared / "score.py", table, "genre,mood", peers], text=True)
    assert f"{name} {aroc:.1f} {mean_precision:.1f} 50 500" in " ".join(printed.split())
