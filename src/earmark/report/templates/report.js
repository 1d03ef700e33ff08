"use strict";
const byId = (id) => document.getElementById(id);
const tagTable = byId("tag-table");
const audio = document.querySelector("audio");
const collator = new Intl.Collator(undefined, { numeric: true });
let playButton = null;

// Each entry of a sortable table is a tbody, so that a tag's details move with it.
function sortBy(heading) {
  const table = heading.closest("table");
  const isText = heading.classList.contains("text");
  const before = heading.getAttribute("aria-sort");
  const ascending = before ? before === "descending" : isText;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

  const key = (entry) => {
    const cell = entry.rows[0].cells[heading.cellIndex];
    return isText ? cell.textContent : cell.dataset.value;
  };
  const compare = isText ? collator.compare : (a, b) => a - b;
  const entries = [...table.tBodies].map((entry) => [key(entry), entry]);
  // Undefined values go last in either direction.
  entries.sort(([a], [b]) => (a === "") - (b === "") || compare(a, b) * (ascending ? 1 : -1));
  for (const [, entry] of entries) table.insertBefore(entry, table.tFoot);
}

const folded = (text) => text.normalize("NFKD").replace(/\p{Diacritic}/gu, "").toLowerCase();

function search(query) {
  const words = folded(query).split(/\s+/);
  const entries = [...tagTable.tBodies];
  for (const entry of entries) {
    const text = folded([...entry.rows[0].querySelectorAll("bdi")].map((name) => name.textContent).join(" "));
    entry.hidden = !words.every((word) => text.includes(word));
  }
  byId("found").value = query ? `${entries.filter((entry) => !entry.hidden).length} of ${entries.length}` : "";
}

function toggleDetails(entry) {
  if (entry.rows.length > 1) {
    entry.rows[1].hidden = !entry.rows[1].hidden;
  } else {
    const cell = entry.insertRow().insertCell();
    cell.parentElement.className = "details";
    cell.colSpan = entry.rows[0].cells.length;
    cell.append(entry.querySelector("template").content);
  }
  entry.querySelector(".open").setAttribute("aria-expanded", !entry.rows[1].hidden);
}

function play(button) {
  if (button === playButton && !audio.paused && !audio.error) return audio.pause();
  playButton = button;
  byId("playing").textContent = [...button.nextElementSibling.children]
    .map((part) => part.textContent).filter(Boolean).join(" · ");
  byId("player").hidden = audio.hidden = false;
  byId("unplayable").hidden = true;
  audio.src = button.dataset.url;
  // A failure also fires "error"; the other rejection is a newer click that interrupts this one.
  audio.play().catch(() => {});
}

function showState() {
  for (const button of document.querySelectorAll(".play")) {
    const sounding = button === playButton && !audio.paused && !audio.error;
    button.classList.toggle("sounding", sounding);
    button.setAttribute("aria-label", sounding ? "Stop" : "Play");
  }
}

function showUnplayable() {
  // decodeURIComponent would throw on a name that is not UTF-8.
  const path = new URL(audio.src).pathname;
  byId("unplayable-path").textContent = new URLSearchParams(`path=${path}`).get("path");
  byId("unplayable").hidden = false;
  audio.hidden = true;
}

document.addEventListener("click", ({ target }) => {
  const heading = target.closest(".sortable > thead button");
  const tag = target.closest("#tag-table > tbody > tr:first-child");
  if (heading) sortBy(heading.parentElement);
  else if (tag) toggleDetails(tag.parentElement);
  else if (target.matches(".play")) play(target);
});
byId("search").addEventListener("input", ({ target }) => search(target.value));
byId("close-player").addEventListener("click", () => {
  audio.pause();
  byId("player").hidden = true;
});
for (const event of ["play", "pause", "error"]) audio.addEventListener(event, showState);
audio.addEventListener("error", showUnplayable);
