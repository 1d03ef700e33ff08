// The library: all songs, or those found by name, by description, by likeness or by tag.

import { call } from "./api.js";
import { button, count, debounced, el, emptyState, field, fill, header, icon, latestOnly } from "./dom.js";
import { link, linkedTag, tagLink } from "./links.js";
import { openNewTag } from "./new_tag.js";
import { errorLine, openDialog, submitButton } from "./notices.js";
import { SongList } from "./song_list.js";

const RANKED_PLAYLIST_SONGS = 25;
const HINTS = { text: "Title, artist, album or tag", words: "Describe it, as in “calm piano”" };

export async function libraryScreen(main, parameters) {
  const tag = parameters.has("name") && linkedTag(parameters);
  /** @type {Query} */
  let query = {
    ...(tag && { tag, suggested: parameters.has("suggested") }),
    like: parameters.getAll("like"),
    words: parameters.get("words") ?? "",
    text: parameters.get("text") ?? "",
  };
  const heading = el("h1", "Library");
  const tally = el("p.quiet", { role: "status" }, "Loading…");
  const actions = el(".actions");
  const results = el(".results");
  const latest = latestOnly();

  async function load() {
    results.ariaBusy = "true";
    if (query.words) tally.textContent = "Ranking the library by these words…";
    try {
      show(await latest(call("songs", { query })));
    } catch (error) {
      tally.textContent = "";
      fill(results, emptyState("This list cannot be shown", errorLine(error)));
    }
    results.ariaBusy = null;
  }

  /** @param {SongPage} reply */
  function show(reply) {
    const [example] = reply.like;
    const isRanked = Boolean(example || query.words || query.suggested);
    const ofTag = tag && (query.suggested ? `Suggested for ${tag[1]}` : tag[1]);
    heading.textContent = ofTag || (example ? `More like ${example.title}` : "Library");
    tally.textContent = count(reply.total, "song") + (isRanked ? ", the best fit first" : "");
    const name = query.words || query.text || heading.textContent;
    fill(
      actions,
      tag && el("a.button", { href: tagLink(tag) }, icon("play"), "Review suggestions"),
      !tag &&
        isRanked &&
        button(
          ".button",
          () => openNewTag({ words: query.words, songs: reply.like }),
          icon("add"),
          "Start a tag from this",
        ),
      reply.total > 0 &&
        button(".button", () => openSave(query, name, reply.total, isRanked), icon("save"), "Save playlist"),
    );
    const advice = query.text
      ? `No title, artist, album or tag matches “${query.text}”.`
      : "This list is empty so far.";
    fill(results, reply.total ? new SongList(query, reply).element : emptyState("No songs", el("p", advice)));
  }

  const search = (by, text) => {
    query = { [by]: text.trim() };
    history.replaceState(null, "", link("library", text ? query : {}));
    return load();
  };
  const legend = el(
    "p.legend",
    { ariaHidden: "true" },
    el("span.chip.yours", "Your tag"),
    el("span.chip.guessed", "earmark’s guess"),
  );
  const bar = el(".search-bar", !tag && !query.like.length && searchForm(query, search), legend);
  fill(main, el(".screen.fixed", header(heading, tally, actions), bar, results));
  await load();
}

/** @param {Query} query */
function searchForm(query, search) {
  let by = query.words ? "words" : "text";
  const input = el("input", {
    type: "search",
    id: "search",
    ariaLabel: "Search",
    maxLength: 500,
    value: query[by],
    placeholder: HINTS[by],
  });
  const run = () => search(by, input.value);
  const soon = { text: debounced(run, 60), words: debounced(run, 400) };
  input.oninput = () => soon[by]();
  const mode = (value, label) => {
    const onchange = () => {
      by = value;
      input.placeholder = HINTS[by];
      run();
    };
    return el("label", el("input", { type: "radio", name: "by", checked: by === value, onchange }), label);
  };
  const modes = el(
    ".segments",
    { role: "radiogroup", ariaLabel: "Search by" },
    mode("text", "Name"),
    mode("words", "Sound"),
  );
  return el(
    "form.search",
    { role: "search", onsubmit: (event) => event.preventDefault() },
    icon("search"),
    input,
    modes,
  );
}

/** @param {Query} query */
function openSave(query, title, total, isRanked) {
  const name = el("input", { type: "text", value: title, required: true });
  const size = el("input", { type: "number", min: 1, max: total, required: true });
  size.value = isRanked ? Math.min(total, RANKED_PLAYLIST_SONGS) : total;
  const submit = async () => {
    const { text } = await call("playlist", { query, count: size.valueAsNumber });
    const href = URL.createObjectURL(new Blob([text], { type: "audio/x-mpegurl" }));
    el("a", { href, download: `${name.value}.m3u8` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  const fields = [field("Name", name), field("Songs", size, `From the top of these ${count(total, "song")}.`)];
  openDialog("Save as a playlist", fields, { action: submitButton("Save"), submit });
}
