// A list of any length. Only the rows in view exist, and their songs are fetched a page at a time.

import { call } from "./api.js";
import { el, fill, iconButton } from "./dom.js";
import { link } from "./links.js";
import { openSongTags } from "./song_tags.js";
import { chips, names, play, playButton } from "./songs.js";

const PAGE_SONGS = 100;
const SPARE_ROWS = 8;

export class SongList {
  #query;
  /** @type {Map<number, Promise<Song[]>>} */
  #pages = new Map();
  #rows = new Map();
  #tabStop = 0;
  #list = el("ul.plain.song-list", { ariaLabel: "Songs. The arrow keys move between them" });
  element = el(".scroller", this.#list);

  /** `first` is the server's reply for the start of the list. */
  constructor(/** @type {Query} */ query, /** @type {SongPage} */ first) {
    this.#query = query;
    this.total = first.total;
    this.#pages.set(0, Promise.resolve(first.songs));
    this.#list.style.setProperty("--rows", this.total);
    this.element.addEventListener("scroll", () => this.#draw(), { passive: true });
    this.#list.addEventListener("keydown", (event) => this.#onKey(event));
    this.#list.addEventListener("focusin", (event) => this.#onFocus(event));
    new ResizeObserver(() => this.#draw()).observe(this.element);
  }

  async #song(index) {
    const page = Math.floor(index / PAGE_SONGS);
    if (!this.#pages.has(page)) {
      const reply = call("songs", { query: this.#query, offset: page * PAGE_SONGS, count: PAGE_SONGS });
      this.#pages.set(
        page,
        reply.then(({ songs }) => songs),
      );
      reply.catch(() => this.#pages.delete(page));
    }
    return (await this.#pages.get(page))[index % PAGE_SONGS];
  }

  get #rowHeight() {
    return this.#list.offsetHeight / this.total;
  }

  #draw() {
    if (!this.#rowHeight) return;
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / this.#rowHeight) - SPARE_ROWS);
    const end = Math.min(this.total, Math.ceil((scrollTop + clientHeight) / this.#rowHeight) + SPARE_ROWS);
    for (const [index, row] of this.#rows) {
      if ((index < first || index >= end) && index !== this.#tabStop) this.#rows.delete(index) && row.remove();
    }
    for (let index = first; index < end; index++) this.#row(index);
  }

  /** Return a row, which is filled once its `ready` resolves. Rows stand in order, for screen readers. */
  #row(index) {
    if (!this.#rows.has(index)) {
      const row = el("li.song", { ariaPosInSet: index + 1, ariaSetSize: this.total });
      row.style.setProperty("--row", index);
      const ready = this.#song(index).then((song) => song && row.isConnected && this.#fillRow(row, index, song));
      const after = Math.min(...[...this.#rows.keys()].filter((other) => other > index));
      this.#list.insertBefore(row, this.#rows.get(after) ?? null);
      this.#rows.set(index, Object.assign(row, { ready }));
    }
    return this.#rows.get(index);
  }

  /** @param {Song} song */
  #fillRow(row, index, song) {
    const edit = () =>
      openSongTags(song, (tags) => {
        song.tags = tags;
        row.querySelector(".chips").replaceWith(chips(tags));
      });
    const like = iconButton(
      "like",
      `More like ${song.title}`,
      () => (location.hash = link("library", { like: song.id })),
    );
    like.toggleAttribute("disabled", !song.has_audio);
    const start = () => this.#play(index);
    fill(
      row,
      playButton(song, start),
      names(song),
      chips(song.tags),
      like,
      iconButton("tags", `Tags of ${song.title}`, edit),
    );
    row.ondblclick = ({ target }) => target.closest("button") || start();
    this.#setTabStop(this.#tabStop);
  }

  /** Play a song. Going by `step`, those whose files are missing are passed over. */
  async #play(index, step = 0) {
    const song = index >= 0 && index < this.total && (await this.#song(index));
    if (!song) return;
    if (song.missing && step) return this.#play(index + step, step);
    const go = (by) => index + by >= 0 && index + by < this.total && (() => this.#play(index + by, by));
    play(song, { previous: go(-1) || undefined, next: go(1) || undefined });
  }

  /** The list is one row's worth of tab stops, however long it is. */
  #setTabStop(index) {
    this.#tabStop = index;
    for (const [at, row] of this.#rows)
      for (const control of row.querySelectorAll("button")) control.tabIndex = at === index ? 0 : -1;
  }

  #onFocus({ target }) {
    this.#setTabStop(target.closest("li").ariaPosInSet - 1);
  }

  async #onKey(event) {
    const page = Math.floor(this.element.clientHeight / this.#rowHeight);
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity };
    if (!steps[event.key]) return;
    event.preventDefault();
    const column = [...event.target.closest("li").querySelectorAll("button")].indexOf(event.target);
    const index = Math.max(0, Math.min(this.total - 1, this.#tabStop + steps[event.key]));
    this.#setTabStop(index);
    const row = this.#row(index);
    await row.ready;
    const controls = row.querySelectorAll("button");
    (controls[column]?.disabled ? controls[0] : controls[column])?.focus();
  }
}
