"""Options may stand anywhere among a subcommand's positional arguments."""

import itertools
import shlex

import pytest

from earmark import cli


def parsed(line):
    return vars(cli.parse(shlex.split(line)))


@pytest.mark.parametrize(
    ("command", "positionals", "options"),
    [
        ("tag", "model.earmark a.mp3 b.mp3", ["--all", "--format json"]),
        ("find", "calm piano", ["--top 5", "--like a.mp3"]),
        ("learn", "music", ["--start-over", "--playlist a.m3u"]),
        ("write", "predictions.csv", ["--apply", "--field genre"]),
        ("write", "-", ["--apply", "--field genre"]),
        ("cache", "prune", ["--cache folder"]),
    ],
)
def test_every_place_of_the_options_means_the_same(command, positionals, options):
    expected = parsed(" ".join([command, positionals, *options]))
    for places in itertools.product(range(len(positionals.split()) + 1), repeat=len(options)):
        words = positionals.split()
        for place, option in sorted(zip(places, options, strict=True), reverse=True):
            words.insert(place, option)
        assert parsed(" ".join([command, *words])) == expected, words


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("tag model.earmark --all a.mp3", {"paths": ["model.earmark", "a.mp3"], "all": True}),
        ("find calm --top 5 piano", {"words": ["calm", "piano"], "top": 5}),
        ("find --like a calm --like b piano --like c", {"words": ["calm", "piano"], "like": ["a", "b", "c"]}),
        ("find --like a", {"words": [], "like": ["a"]}),
        ("learn --cores 1", {"library": None, "cores": 1}),
        ("tag -- --all", {"paths": ["--all"], "all": False}),
        ("tag --all -- -a.mp3 --top", {"paths": ["-a.mp3", "--top"], "all": True, "top": None}),
        ("tag model.earmark --all -- -a.mp3", {"paths": ["model.earmark", "-a.mp3"], "all": True}),
        ("tag --cores 1 a --top 2 b -- --all", {"paths": ["a", "b", "--all"], "top": 2, "all": False}),
        ("find calm --top 5 -- --top 6", {"words": ["calm", "--top", "6"], "top": 5}),
        ("learn --config folds=2 tags=mood -- -a", {"library": "-a", "config": [("folds", "2"), ("tags", "mood")]}),
        ("write --field genre -- --apply", {"predictions": "--apply", "apply": False}),
    ],
)
def test_what_a_line_means(line, expected):
    options = parsed(line)
    assert {name: options[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("", "required: COMMAND"),
        ("tags a.mp3", "invalid choice"),
        ("--all tag a.mp3", "unrecognized arguments: --all"),
        ("tag --all", "required: [MODEL] PATH"),
        ("tag a.mp3 --al1 b.mp3", "unrecognized arguments: --al1"),
        ("tag a.mp3 --all b.mp3 --top 2", "not allowed with"),
        ("find calm --top none piano", "not a whole number"),
        ("learn music --cores 1 more", "unrecognized arguments: more"),
        ("write a.csv --apply b.csv", "unrecognized arguments: b.csv"),
        ("undo -- --apply", "unrecognized arguments"),
    ],
)
def test_mistakes_are_refused(line, complaint, capsys):
    with pytest.raises(SystemExit, match=r"^2$"):
        parsed(line)
    assert complaint in capsys.readouterr().err


def test_the_command_takes_a_file_after_an_option(monkeypatch, capsys):
    monkeypatch.setattr("earmark.cli.tag.main", lambda options: print(*options.paths) or 0)
    with pytest.raises(SystemExit, match=r"^0$"):
        cli.main(["tag", "model.earmark", "--all", "a.mp3"])
    assert capsys.readouterr().out == "model.earmark a.mp3\n"
