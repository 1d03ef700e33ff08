// Starting a tag from a few words, a few songs or a playlist.

import { call, categories, library } from "./api.js";
import { button, count, debounced, el, field, fill, icon, iconButton, latestOnly, options } from "./dom.js";
import { tagLink } from "./links.js";
import { openDialog, submitButton } from "./notices.js";
import { cover, names } from "./songs.js";

const DEFAULT_CATEGORY = "my tags";
const SONGS_SHOWN = 4;

/** @param {{ words?: string, songs?: Song[] }} start */
export function openNewTag({ words: given = "", songs: examples = [] } = {}) {
  const chosen = new Map(examples.map((song) => [song.id, song]));
  const name = el("input", { type: "text", required: true, maxLength: 100, value: given.slice(0, 100) });
  const category = el("input", { type: "text", required: true, maxLength: 100, value: DEFAULT_CATEGORY });
  category.setAttribute("list", "categories");
  const known = el("datalist", { id: "categories" }, options([...categories().keys()]));
  const words = el("input", { type: "text", maxLength: 500, value: given, placeholder: "slow, dreamy synthesizers" });
  const search = el("input", { type: "search", placeholder: "Search the library" });
  const found = el("ul.plain.picks.found", { ariaLabel: "Songs found" });
  const list = el("ul.plain.picks", { ariaLabel: "Examples" });
  const note = el("p.quiet", { role: "status" });
  const latest = latestOnly();

  function draw() {
    const songs = [...chosen.values()];
    /** @param {Song} song */
    const remove = (song) =>
      iconButton("no", `Remove ${song.title}`, () => (chosen.delete(song.id), draw(), search.focus()));
    const more = songs.length > SONGS_SHOWN && el("li.quiet", `and ${count(songs.length - SONGS_SHOWN, "other song")}`);
    fill(
      list,
      songs.slice(-SONGS_SHOWN).map((song) => el("li", cover(song), names(song), remove(song))),
      more,
    );
  }

  /** @param {Song} song */
  function pick(song) {
    chosen.set(song.id, song);
    draw();
    search.value = "";
    fill(found);
    search.focus();
  }

  search.oninput = debounced(async () => {
    const text = search.value.trim();
    const { songs } = await latest(call("songs", { query: { text }, count: text ? SONGS_SHOWN : 0 }));
    const rows = songs.map((song) =>
      el(
        "li",
        button("", () => pick(song), cover(song), names(song), icon("add")),
      ),
    );
    fill(found, rows, text && !rows.length && el("li.quiet", "No song matches."));
  }, 80);
  search.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    found.querySelector("button")?.click();
  };

  const file = el("input", { type: "file", accept: ".m3u,.m3u8,.pls" });
  file.onchange = async () => {
    const [upload] = file.files;
    if (!upload) return;
    const content = btoa(
      Array.from(new Uint8Array(await upload.arrayBuffer()), (byte) => String.fromCharCode(byte)).join(""),
    );
    const playlist = await call("playlist_songs", { name: upload.name, content });
    name.value ||= playlist.name;
    for (const song of playlist.songs) chosen.set(song.id, song);
    draw();
    const { missing } = playlist;
    const lost = missing.length ? ` Not in the library: ${missing.length}, such as ${missing[0]}.` : "";
    note.textContent = `Found ${count(playlist.songs.length, "song")}.${lost}`;
  };

  async function submit() {
    const tag = await call("start_tag", {
      tag: [category.value, name.value],
      words: words.value,
      songs: [...chosen.keys()],
    });
    await library.refresh();
    location.hash = tagLink(tag);
  }

  draw();
  const content = [
    el(".pair", field("Name", name), field("Category", category), known),
    el("p.quiet", "Give any of these. Three songs are a good start."),
    field("A few words on how it sounds", words),
    field("Songs that have it", search),
    found,
    list,
    field("A playlist", file),
    note,
  ];
  openDialog("Start a tag", content, { action: submitButton("Start"), submit });
}
