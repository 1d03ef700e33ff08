"""The laws of docs/standings.md, after any order of steps on real files."""

import copy
import itertools
import os
import shutil
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from laws.plain_model import COPY, FIELDS, GUESS, LABEL, TYPED, YES, Model, Value, category_of
from laws.user import ALBUM_OF, ALBUMS, OWN_FIELDS, TABLE, User

from earmark.errors import UserError

# Most steps are about the songs that get guesses.
songs = st.sampled_from([9, 11, 10, 12, 13, 14, 15, 17, 7, 0, 1])
albums = st.sampled_from("EFD")
choices = st.integers(0, 59)  # one of whatever there is to choose from at the time
genres = st.lists(st.sampled_from(["Dark", "Bright", "Polka"]), max_size=2, unique=True)
fields = st.sampled_from(["genre", "genre", "earmark_genre"])


def one_of(options, choice):
    return options[choice % len(options)]


class Collector(RuleBasedStateMachine):
    def __init__(self, learned, parent):
        super().__init__()
        self.folder = Path(mkdtemp(dir=parent))
        self.user, self.model = User(learned, self.folder), Model()
        self.numbers = itertools.count()
        self.writes = []  # of each that can be undone: the files and the model before it, and the values after it
        self.contents = self.user.contents()
        self.note_learning()

    def teardown(self):
        os.chdir(self.folder.parent)
        shutil.rmtree(self.folder)

    def note_learning(self):
        """The app and `find` know the files as they were at this moment."""
        model = self.model
        self.seen = model.labels(), model.dismissals()
        self.seen_unsure, self.is_table_behind = self.unsure(), False
        self.seen_paths, self.seen_edits = dict(self.user.paths), len(model.outside_edits)

    def unsure(self):
        """Return the values that were typed where they had been guessed, which may count as labels or not."""
        return {(self.model.tag(*tag), song) for tag, song in self.model.labels([TYPED]) - self.model.labels([])}

    def tags(self):
        """Return the tags that are worth a step, as they are called and as the model knows them."""
        listed = self.user.call("overview")["tags"]
        used = (tuple(each["tag"]) for each in listed if each["kind"] != "stock" or each["guessed"] + each["yours"])
        tags = sorted(used, key=lambda tag: (tag[0] != "genre", tag[0] != "playlist", tag))[:6]
        return [(tag, self.model.tag(*tag)) for tag in tags] or [(None, None)]

    # The steps.

    @initialize(field=st.sampled_from([None, "genre", "genre", ""]))
    def start(self, field):
        if field is not None:
            self.write_by_command(TABLE, field)

    @rule()
    def learn(self):
        self.user.run("learn")
        self.note_learning()
        tags, unsure = self.model.replay(*self.seen), self.unsure_cells(self.seen_unsure)
        for name, taught in self.user.learned_labels().items():
            tag = self.model.tag(*name)
            for song in (song for song in ALBUM_OF if (tag, song) not in unsure):
                assert (song in taught) == (tags.standing(tag, song) == "yours"), ("laws 1 and 3", name, song)
        shown = self.user.shown()
        for category in OWN_FIELDS:
            chips = [(song, chip) for song in shown for chip in shown[song]["tags"] if chip["tag"][0] == category]
            guessed, accepted = (
                {(song, chip["tag"][1]) for song, chip in chips if chip["status"] == status}
                for status in ("guessed", "accepted")
            )
            assert guessed <= self.user.suggested(category) <= guessed | accepted, "the app and the table disagree"

    @rule(song=songs, choice=choices, yes=st.booleans())
    def answer(self, song, choice, yes):
        name, tag = one_of(self.tags(), choice)
        is_another_song = any(path == self.seen_paths[song] for other, path in self.user.paths.items() if other != song)
        if tag and is_another_song:
            with pytest.raises(UserError, match="other audio"):
                self.user.answer(name, song, yes)
        elif tag:
            # A song with a kept value has no guesses in the table, and an answer may open it to them.
            self.is_table_behind |= self.user.standings(song, name[0]).get(name[1]) == "kept"
            self.user.answer(name, song, yes)
            earlier = [("say", tag, song, standing) for standing in ("yours", "rejected", "accepted")]
            self.model.events = [event for event in self.model.events if event not in earlier]
            self.model.events.append(("say", tag, song, "yours" if yes else "rejected"))

    @rule(choice=choices, confidence=st.sampled_from([0, 0.5]))
    def accept(self, choice, confidence):
        name, tag = one_of(self.tags(), choice)
        if tag:
            ids = self.user.call("confident", tag=name, confidence=confidence)["songs"]
            self.user.call("accept", tag=name, songs=ids)
            accepted = (song for song, shown in self.user.shown().items() if shown["id"] in ids)
            self.model.events += [("say", tag, song, "accepted") for song in accepted]

    @precondition(lambda self: any(event[-1] == "accepted" for event in self.model.events))
    @rule(choice=choices)
    def take_back_accepted(self, choice):
        name, tag = one_of(self.tags(), choice)
        if tag:
            self.user.call("forget", tag=name)
            root = self.model.replay().root
            self.model.events = [each for each in self.model.events if each[-1] != "accepted" or root(each[1]) != tag]

    @rule(choice=choices, how=st.sampled_from(["rename", "merge", "merge", "delete"]), other=choices)
    def edit_a_tag(self, choice, how, other):
        name, tag = one_of(tags := self.tags(), choice)
        siblings = [each for each in tags if tag and each[1] != tag and each[1][0] == tag[0]]
        if how == "merge" and siblings:
            target_name, target = one_of(siblings, other)
            self.user.call("rename_tag", tag=name, name=target_name[1])
            self.model.events.append(("merge", tag, target))
        elif tag and how == "delete":
            self.user.call("delete_tag", tag=name)
            self.model.events.append(("delete", tag))
        elif tag:
            self.user.call("rename_tag", tag=name, name=(new := f"Name {next(self.numbers)}"))
            self.model.first_names[tag[0], new] = tag
            self.model.events.append(("rename", tag, new))

    @precondition(lambda self: any(event[0] != "say" for event in self.model.events))
    @rule(choice=choices)
    def restore(self, choice):
        place = one_of([place for place, event in enumerate(self.model.events) if event[0] != "say"], choice)
        self.user.call("restore_tag", tag=self.model.replay(until=place).name(self.model.events[place][1]))
        del self.model.events[place]
        self.model.restores += 1
        self.is_table_behind = True  # The table may lack that tag.

    @rule(choice=choices)
    def delete_a_row(self, choice):
        rows = self.user.table()
        if listed := [row for row in rows if row["tag"] and row["category"] in ("genre", "playlist")]:
            gone = one_of(listed, choice)
            self.user.save_table(row for row in rows if row is not gone)
            (song,) = (song for song, path in self.seen_paths.items() if gone["path"].endswith(f"/{path}"))
            self.model.events.append(("say", self.model.tag(gone["category"], gone["tag"]), song, "dismissed"))

    @rule(table=st.sampled_from([None, TABLE]), field=st.sampled_from(["genre", "genre", ""]))
    def write_by_command(self, table, field):
        arguments = [*filter(None, [table]), *(["--field", field] if field else [])]
        preview = self.user.run("write", *arguments, status=(0, 1))
        self.files_are_untouched()
        done = self.user.write(*arguments, status=(preview.status,))
        assert done.out.splitlines()[:-1] == preview.out.splitlines()[:-1], "law 6"
        self.check_write(field, guesses=True, is_whole=True, has_all_guesses=not (table and self.is_table_behind))
        assert "Would change 0 files" in self.user.run("write", *arguments, status=(0, 1)).out

    @rule(
        field=st.sampled_from(["genre", "genre", ""]),
        guesses=st.booleans(),
        meanwhile=st.sampled_from([None, None, "answer", "swap"]),
        song=songs,
        choice=choices,
    )
    def write_in_the_app(self, field, guesses, meanwhile, song, choice):
        overview = self.user.call("overview")
        categories = sorted({each["tag"][0] for each in overview["tags"] + overview["edits"]})
        preview = self.user.call("preview_write", categories=categories, field=field, guesses=guesses)
        by_path = {str(path.absolute()): song for song, path in self.user.paths.items()}
        shown = {by_path[change["path"]]: change for change in preview["changes"]}
        if meanwhile == "answer":
            self.answer(song, choice, False)
        elif meanwhile == "swap":
            self.move_a_file(song, "swap")
        result = self.user.call("carry_out", preview=preview["preview"])
        skipped = {by_path[path] for path, _ in result["faults"]}
        changed = {song for song, content in self.user.contents().items() if content != self.contents[song]}
        assert changed == shown.keys() - skipped and (meanwhile or not skipped), "law 6"
        for each in changed:
            for edit in shown[each]["edits"]:
                assert self.user.values(each, edit["field"].lower()) == edit["new"], "law 6"
        self.check_write(field, guesses, is_whole=not meanwhile)

    @precondition(lambda self: self.writes)
    @rule()
    def clear(self):
        self.user.write("--clear")
        self.check_write("", guesses=False, is_whole=True, clears=True)

    @precondition(lambda self: self.writes)
    @rule()
    def undo(self):
        contents, files, written, edits = self.writes.pop()
        edited = {ALBUM_OF[song] for song, _, _ in self.model.outside_edits[edits:]}
        before = self.read_files()
        done = self.user.run("undo", "--apply")
        now, self.contents = self.read_files(), self.user.contents()
        for song, field in itertools.product(ALBUM_OF, FIELDS):
            is_named = f"{self.user.paths[song]}: {field} ".lower() in done.err.lower()
            if song not in contents or is_named or before[song, field] != written[song, field]:
                assert now[song, field] == before[song, field], "law 7"
                assert (
                    is_named
                    or song not in contents
                    or written[song, field] == set(files[song][field])
                    or (now[song, field] == set(files[song][field]))
                ), ("law 7: neither restored nor named", song, field)
            else:
                assert now[song, field] == set(files[song][field]), ("law 7", song, field)
                self.model.files[song][field] = files[song][field]
        for song in (song for song in contents if ALBUM_OF[song] not in edited):
            assert self.contents[song] == contents[song], ("law 7: other bytes", song)
        if done.err:
            again = self.user.run("undo").err
            assert all(line in again for line in done.err.splitlines()), "law 7: named only once"
            shutil.rmtree("earmark-data/undo")
            self.writes = []

    @rule(song=songs, field=fields, values=genres, is_added=st.booleans(), as_v23=st.booleans())
    def retag(self, song, field, values, is_added, as_v23):
        values = list(dict.fromkeys([*(self.user.values(song, field) if is_added else []), *values]))
        self.set_field([song], field, values, as_v23=as_v23)

    @rule(album=albums, value=st.sampled_from(["Dark", "Bright", "Polka"]))
    def type_a_genre_for_an_album(self, album, value):
        self.set_field(ALBUMS[album][1], "genre", [value])

    @rule(song=songs, field=fields)
    def copy_a_field_over_its_album(self, song, field):
        self.set_field(ALBUMS[ALBUM_OF[song]][1], field, self.user.values(song, field), source=song)

    @rule(song=songs, how=st.sampled_from(["rename", "away", "swap"]))
    def move_a_file(self, song, how):
        path, album = self.user.paths[song], list(ALBUMS[ALBUM_OF[song]][1])
        if how == "swap":
            self.user.swap(song, album[album.index(song) - 1])
        else:
            self.user.move(song, f"{path.parent.name if how == 'rename' else 'Elsewhere'}/moved {next(self.numbers)}")

    @rule()
    def move_the_folder(self):
        self.user.move_folder(f"work {next(self.numbers)}")

    # The checks.

    @invariant()
    def files_are_untouched(self):
        assert self.user.contents() == self.contents

    @invariant()
    def the_app_and_find_show_the_standings(self):
        tags, unsure, shown = self.model.replay(*self.seen), self.unsure_cells(self.seen_unsure), self.user.shown()
        listed = {tuple(each["tag"]): each["kind"] for each in self.user.call("overview")["tags"]}
        for name in listed:
            assert tags.name(tags.root(self.model.tag(*name))) == name, ("law 8: a name that is no longer in use", name)
        for song in ALBUM_OF:
            statuses = {self.model.tag(*chip["tag"]): chip["status"] for chip in shown[song]["tags"]}
            for tag in {*statuses, *filter(None, tags.cells)} - {tag for tag, other in unsure if other == song}:
                status, standing = statuses.get(tag), tags.standing(tag, song)
                if "yours" in (status, standing) or "rejected" in (status, standing):
                    assert status == standing, ("laws 1, 3 and 8", tag, song)
                assert standing != "dismissed" or status not in ("guessed", "accepted"), ("law 2", tag, song)
        for name in (name for name, kind in listed.items() if kind == "learned"):
            tag = self.model.tag(*name)
            rejected = {
                song for song in ALBUM_OF if tags.standing(tag, song) == "rejected" and (tag, song) not in unsure
            }
            assert not rejected or rejected.isdisjoint(self.user.found(":".join(name))), "law 2"

    def check_write(self, target, guesses, is_whole, has_all_guesses=True, clears=False):
        """Hold what a write did to each field against the laws, and then take it into the model."""
        model, now, contents = self.model, self.read_files(), self.user.contents()
        tags, unsure = model.replay(model.labels(), model.dismissals()), self.unsure_cells(self.unsure())
        yeses = {(tag, song) for tag, song in model.answered_yes() if tags.standing(tag, song) == "yours"}
        before, shown = copy.deepcopy(model.files), self.user.shown()
        is_fresh = has_all_guesses and len(model.outside_edits) == self.seen_edits
        for song, field in itertools.product(ALBUM_OF, FIELDS):
            category, old, new = category_of(field), model.files[song][field], now[song, field]
            is_written = not target or category == target
            is_target = is_written and not clears and field == (target or OWN_FIELDS[category])
            tag_of = {name: tags.root(model.tag(category, name)) for name in {*old, *new}}
            guessed = {model.tag(*chip["tag"]) for chip in shown[song]["tags"] if chip["status"] == "guessed"}
            # These may be written again under their old names, which the app's standings vouch for.
            follow_a_restore = [name for name in old if old[name].origin == YES and old[name].restores < model.restores]
            for name, value in old.items():
                tag, edits = tag_of[name], model.edits_since(song, field, value.since)
                standing, where = tags.standing(tag, song), (song, field, name, value)
                if ((tag, song) in unsure and value.origin != LABEL) or name in follow_a_restore:
                    continue
                if value.origin == LABEL or not is_written:
                    assert name in new, ("laws 1 and 5", *where)
                elif tag and standing == "rejected":
                    assert name not in new or value.origin == TYPED or not is_whole, ("a no stays in the file", *where)
                elif value.origin != GUESS or any(edits.values()):
                    assert name in new or (
                        value.origin == TYPED and not any(model.edits_since(song, field, 0).values())
                    ), ("law 1", *where)
                elif (
                    tag is None
                    or (clears and standing != "yours")
                    or (value.was_accepted and standing is None and not guesses)
                ):
                    may_be_kept = edits or (tag and not clears and model.edits_since(song, category, 0))
                    assert name not in new or may_be_kept or not is_whole, ("a withdrawn guess stays", *where)
                elif standing in ("yours", "accepted") or not (value.was_accepted or (guesses and is_target)):
                    assert tag in map(tag_of.get, new), ("law 5", *where)
            for name in new - old.keys():
                tag, where = tag_of[name], (song, field, name)
                is_renamed = tag in map(tag_of.get, old) or follow_a_restore
                assert is_written and (is_target or is_renamed), ("law 4", *where)
                assert tag and (
                    is_renamed or tags.standing(tag, song) not in ("rejected", "dismissed") or (tag, song) in unsure
                ), ("law 2", *where)
                listed = (tuple(each["tag"]) for each in self.user.call("overview")["tags"])
                assert is_renamed or (category, name) in listed, ("law 4", *where)
            if is_target and is_whole:
                due = {tag for tag, other in yeses if other == song} | (guessed if guesses and is_fresh else set())
                assert {tag for tag in due if tag[0] == category} <= set(map(tag_of.get, new)), (
                    "not written",
                    song,
                    field,
                )
            if contents[song] != self.contents[song] and is_written:
                self.take_in(song, field, tag_of, new, tags, yeses)
        if changed := {song: content for song, content in self.contents.items() if content != contents[song]}:
            self.writes.append((changed, before, now, len(model.outside_edits)))
        self.contents = contents

    def take_in(self, song, field, tag_of, names, tags, yeses):
        model, old, new = self.model, self.model.files[song][field], {}
        for name in names:
            value = old.get(name) or Value(GUESS, len(model.outside_edits))
            if (tag_of[name], song) in yeses and value.origin in (GUESS, COPY):
                value = Value(YES, restores=model.restores)
            elif value.origin == GUESS:
                value = Value(GUESS, value.since, tags.standing(tag_of[name], song) == "accepted")
                model.ever_guessed.add((ALBUM_OF[song], field, name))
            new[name] = value
        model.files[song][field] = new

    def set_field(self, songs, field, values, source=None, as_v23=False):
        # In a field of earmark's that has no mark, nothing tells a typed value from a guess of the first release.
        for song in (songs := [song for song in songs if field == "genre" or self.model.files[song][field]]):
            self.model.retag(song, field, values, source)
            # What becomes of two of the user's own values, once ID3v2.3 has joined them, is no matter of the laws.
            typed = (sum(value.origin != GUESS for value in own.values()) for own in self.model.files[song].values())
            self.user.retag(song, values, field, as_v23=as_v23 and max(typed) < 2)
        self.contents = self.user.contents()
        self.model.outside_edits += [(song, None, set()) for song in songs]  # Saving alone may change a file's bytes.

    def unsure_cells(self, labels):
        root = self.model.replay().root
        return {(root(tag), song) for tag, song in labels}

    def read_files(self):
        return {(song, field): set(self.user.values(song, field)) for song in ALBUM_OF for field in FIELDS}


@pytest.mark.parametrize(
    ("runs", "steps"), [(8, 20), pytest.param(120, 40, marks=pytest.mark.slow)], ids=["short", "long"]
)
def test_the_laws_hold_in_any_order(learned_albums, tmp_path, monkeypatch, runs, steps):
    monkeypatch.chdir(tmp_path)
    options = settings(max_examples=runs, stateful_step_count=steps, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Collector(learned_albums, tmp_path), settings=options)
