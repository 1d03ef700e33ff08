// The player, and the parts of which every list of songs is made.

import { button, el, fill, hidden, icon, percent } from "./dom.js";

export const player = new EarmarkPlayer(document.getElementById("player"));

/** @type {Record<Status, string>} */
const STATUS_WORDS = {
  yours: "your tag",
  kept: "kept in the file, not yet confirmed",
  accepted: "accepted unheard",
  guessed: "a guess",
  rejected: "rejected",
  dismissed: "dismissed",
};
const ABSENT = ["rejected", "dismissed"];

/** @param {Song} song @returns {Track} */
function track(song, size = "") {
  return {
    id: song.id,
    title: song.title,
    subtitle: song.artist,
    cover: song.cover ? `cover/${song.id}${size}` : "",
    sources: song.missing ? [] : [`audio/${song.id}`, `audio/${song.id}?converted`],
  };
}

/** @param {Song} song */
export const play = (song, actions) => player.play(track(song), actions);

/** Play from a third of the way in, since an intro says little about a song. */
export const audition = (/** @type {Song} */ song, actions) =>
  player.play({ ...track(song), start: (seconds) => (seconds > 60 ? seconds / 3 : 0) }, actions);

const ahead = Object.assign(new Audio(), { preload: "metadata" });

/** Have the server convert a song before its turn, if the browser cannot play it as it is. */
export function prepare(/** @type {Song} */ song) {
  const sources = track(song).sources;
  const tryNext = () => sources.length && (ahead.src = sources.shift());
  ahead.onerror = tryNext;
  tryNext();
}

/** @param {Song} song */
export const cover = (song, size) => EarmarkPlayer.cover(track(song, size));

/** Return a song's cover as a button that starts it with `start`, or pauses it. */
export function playButton(/** @type {Song} */ song, start = () => audition(song), size = "") {
  const onclick = () => (player.track?.id === song.id && !player.failed ? player.toggle() : start());
  const element = button(".play", onclick, cover(song, size), el("span.play-icon"));
  Object.assign(element.dataset, { song: song.id, title: song.title });
  showPlaying(element);
  return element;
}

function showPlaying(element) {
  const isCurrent = player.track?.id === element.dataset.song;
  const isPlaying = isCurrent && player.playing;
  element.classList.toggle("current", isCurrent);
  element.ariaLabel = `${isPlaying ? "Pause" : "Play"} ${element.dataset.title}`;
  fill(element.lastChild, icon(isPlaying ? "pause" : "play"));
}

player.addEventListener("change", () => {
  for (const element of document.querySelectorAll(".play")) {
    if (element.matches(".current") || element.dataset.song === player.track?.id) showPlaying(element);
  }
});

/** Return a button for a verdict on a song. Its key is the first letter of its label. */
export function verdictButton(label, onclick, hint) {
  const name = label.toLowerCase();
  return button(`.verdict.${name}`, onclick, { ariaKeyShortcuts: name[0] }, icon(name), label, hint);
}

/** @param {Song} song */
export const byline = (song) => [song.artist, song.album].filter(Boolean).join(" · ");

/** @param {Song} song */
export const names = (song) =>
  el(
    ".names",
    el(".title.clipped", { dir: "auto", title: song.file }, song.title),
    el(".quiet.clipped", song.missing && el("span.missing", "File missing "), byline(song)),
  );

/** @param {SongTag} songTag */
export function chip({ tag, status, probability }) {
  const meaning = `${tag[0]}, ${STATUS_WORDS[status]}`;
  const share = probability !== undefined && el("small", percent(probability));
  return el(`span.chip.${status}`, { title: meaning }, el("bdi", tag[1]), hidden(` (${meaning}) `), share);
}

/** @param {SongTag[]} tags */
export const chips = (tags) => el(".chips", tags.filter(({ status }) => !ABSENT.includes(status)).map(chip));
