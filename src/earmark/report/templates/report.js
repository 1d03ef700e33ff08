"use strict";
const byId = (id) => document.getElementById(id);
const tagTable = /** @type {HTMLTableElement} */ (byId("tag-table"));
const player = new EarmarkPlayer(byId("player"));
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
    return isText ? cell.querySelector("bdi").textContent : cell.dataset.value;
  };
  const compare = isText ? collator.compare : (a, b) => a - b;
  const entries = [...table.tBodies].map((entry) => [key(entry), entry]);
  // Undefined values go last in either direction.
  entries.sort(([a], [b]) => Number(a === "") - Number(b === "") || compare(a, b) * (ascending ? 1 : -1));
  for (const [, entry] of entries) table.insertBefore(entry, table.tFoot);
}

const folded = (text) => text.normalize("NFKD").replace(/\p{Diacritic}/gu, "").toLowerCase();

function search({ target }) {
  const query = target.value;
  const words = folded(query).split(/\s+/);
  const entries = [...tagTable.tBodies];
  for (const entry of entries) {
    const text = folded([...entry.rows[0].querySelectorAll("bdi")].map((name) => name.textContent).join(" "));
    entry.hidden = !words.every((word) => text.includes(word));
  }
  byId("found").textContent = query ? `${entries.filter((entry) => !entry.hidden).length} of ${entries.length}` : "";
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

const namesOf = (button) => [...button.nextElementSibling.children].map((part) => part.textContent);

function play(button) {
  if (button === playButton) return player.toggle();
  playButton = button;
  const [title, subtitle] = namesOf(button);
  const list = [...button.closest("table").querySelectorAll(".play")];
  const [previous, next] = [-1, 1].map((step) => list[list.indexOf(button) + step]).map((other) => other && (() => play(other)));
  byId("dock").hidden = false;
  player.play({ title, subtitle, sources: [button.dataset.url], start: Number(button.dataset.start) }, { previous, next, ended() {} });
}

function showState() {
  for (const button of document.querySelectorAll(".play")) {
    const sounding = button === playButton && player.playing;
    button.classList.toggle("sounding", sounding);
    button.setAttribute("aria-label", `${sounding ? "Pause" : "Play"} ${namesOf(button)[0]}`);
  }
  byId("unplayable").hidden = !player.failed;
  // decodeURIComponent would throw on a name that is not UTF-8.
  byId("unplayable-path").textContent = new URLSearchParams(`path=${playButton.dataset.url}`).get("path");
}

function onClick({ target }) {
  const heading = target.closest(".sortable > thead button");
  const tag = target.closest("#tag-table > tbody > tr:first-child");
  if (heading) sortBy(heading.parentElement);
  else if (tag) toggleDetails(tag.parentElement);
  else if (target.matches(".play")) play(target);
}

document.addEventListener("click", onClick);
byId("search").addEventListener("input", search);
player.addEventListener("change", showState);
