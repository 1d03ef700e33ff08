// One song's tags, each of which can be confirmed, rejected or taken back.

import { call, categories, library } from "./api.js";
import { button, el, fill, icon, iconButton } from "./dom.js";
import { sameTag } from "./links.js";
import { openDialog } from "./notices.js";
import { byline, chip } from "./songs.js";

/** @param {Song} song */
export function openSongTags(song, changed) {
  const list = el("ul.plain.song-tags");
  const choices = [...categories().values()].flat();
  const groups = [...categories()].map(([label, tags]) =>
    el(
      "optgroup",
      { label },
      tags.map((each) => el("option", { value: choices.indexOf(each) }, each.tag[1])),
    ),
  );
  const adding = el("select", { ariaLabel: "Tag to add" }, new Option("Choose a tag…", ""), groups);

  async function change(tag, yes, position) {
    if (yes === null) await call("forget", { tag, songs: [song.id] });
    else await call("answer", { answers: [{ tag, song: song.id, yes, how: "picked" }] });
    const { tags } = await call("song", { song: song.id });
    changed(tags);
    draw(tags);
    const row = list.children[tags.findIndex((each) => sameTag(each.tag, tag))];
    if (position !== undefined) (row?.querySelectorAll("button")[position] ?? adding).focus();
    await library.refresh();
  }

  /** @param {SongTag[]} tags */
  function draw(tags) {
    /** @param {SongTag} each */
    const row = (each) => {
      const answer = (yes, position) => {
        const isPressed = each.status === (yes ? "yours" : "rejected");
        const label = `${yes ? "Yes" : "No"}, ${yes ? "it is" : "it is not"} ${each.tag[1]}`;
        const onclick = () =>
          isPressed ? each.answered && change(each.tag, null, position) : change(each.tag, yes, position);
        return Object.assign(iconButton(yes ? "yes" : "no", label, onclick), { ariaPressed: isPressed });
      };
      return el("li", chip(each), el("span.quiet.clipped", each.tag[0]), answer(false, 0), answer(true, 1));
    };
    fill(list, tags.length ? tags.map(row) : el("li.quiet", "This song has no tags yet."));
  }

  draw(song.tags);
  const add = button(
    ".button",
    () => adding.value && change(choices[Number(adding.value)].tag, true),
    icon("add"),
    "Add",
  );
  openDialog(song.title, [el("p.quiet", byline(song) || song.file), list, el(".row", adding, add)]);
}
