// The frame: which screen shows, the navigation, and the keys that work everywhere.

import { categories, library } from "./api.js";
import { button, el, fill, hidden, icon, iconButton, number, shortcut } from "./dom.js";
import { labelErrorsScreen } from "./label_errors_screen.js";
import { followLearning, learnPrompt, welcomeScreen } from "./learning.js";
import { libraryScreen } from "./library_screen.js";
import { link, linkedTag, tagLink } from "./links.js";
import { openNewTag } from "./new_tag.js";
import { errorLine, showError } from "./notices.js";
import { queueScreen } from "./queue_screen.js";
import { player } from "./songs.js";
import { tagsScreen } from "./tags_screen.js";
import { writeScreen } from "./write_screen.js";

const SCREENS = { library: libraryScreen, tags: tagsScreen, tag: queueScreen, check: labelErrorsScreen, write: writeScreen };
const LABELS = { library: "Library", tags: "Tags", check: "Check labels", write: "Write" };
const SEEK_SECONDS = 10;
const byId = (id) => document.getElementById(id);
const main = byId("main");
let visit = new AbortController();

function place() {
  const [name, query] = location.hash.slice(1).split("?");
  return { name: Object.hasOwn(SCREENS, name) ? name : "library", parameters: new URLSearchParams(query) };
}

async function route() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const { name, parameters } = place();
  const left = main.querySelector(".screen");
  const slow = setTimeout(
    () => !signal.aborted && left?.isConnected && fill(main, el("p.empty", { role: "status" }, "Loading…")),
    300,
  );
  try {
    if (!library.overview) await library.refresh();
    if (signal.aborted) return;
    markPlace();
    await (library.overview.problem ? welcomeScreen : SCREENS[name])(main, parameters, signal);
  } catch (error) {
    const retry = button(".button", route, "Try again");
    if (!signal.aborted) fill(main, el(".screen.empty", el("h1", "This cannot be shown"), errorLine(error), retry));
  } finally {
    clearTimeout(slow);
  }
  if (signal.aborted) return;
  document.title = `${main.querySelector("h1").textContent} · earmark`;
  main.scrollTop = 0;
  if (!main.contains(document.activeElement)) main.focus();
}

function markPlace() {
  const { name, parameters } = place();
  const tag = parameters.has("name") && tagLink(linkedTag(parameters));
  for (const each of byId("side").querySelectorAll("a"))
    each.ariaCurrent = each.getAttribute("href") === (tag || link(name)) ? "page" : null;
  byId("screens").querySelector("[href='#tags']").classList.toggle("within", Boolean(tag));
}

function drawSide() {
  document.body.classList.toggle("unlearned", Boolean(library.overview.problem));
  const side = byId("side-tags");
  const focused = side.contains(document.activeElement) && document.activeElement.getAttribute("href");
  /** @param {TagCounts} counts */
  const entry = ({ tag, guessed }) => {
    const waiting = guessed > 0 && el("span.badge", number(guessed), hidden(" suggested"));
    return el("li", el("a", { href: tagLink(tag) }, el("span.clipped", tag[1]), waiting));
  };
  /** @param {TagCounts} each */
  const isUsed = (each) => each.kind !== "stock" || each.yours + each.accepted + each.guessed > 0;
  const groups = [...categories()].filter(([, tags]) => tags.some(isUsed));
  fill(
    side,
    groups.map(([name, tags]) => [
      el("p.group", { ariaHidden: "true" }, name),
      el("ul.plain", { ariaLabel: name }, tags.filter(isUsed).map(entry)),
    ]),
  );
  [...side.querySelectorAll("a")].find((each) => each.getAttribute("href") === focused)?.focus();
  markPlace();
  if (library.overview.job?.kind === "learn") followLearning(library.overview.job);
}

function onKey(event) {
  if (document.querySelector("dialog[open]")) return;
  const key = shortcut(event);
  if (key === " " && !event.target.matches("button, summary, input")) player.toggle();
  else if (key === "arrowleft" && !event.target.matches("input")) player.seekBy(-SEEK_SECONDS);
  else if (key === "arrowright" && !event.target.matches("input")) player.seekBy(SEEK_SECONDS);
  else if (key === "/" && byId("search")) byId("search").focus();
  else return;
  event.preventDefault();
}

const screens = Object.entries(LABELS).map(([name, label]) => el("a", { href: link(name) }, icon(name), label));
fill(
  byId("screens"),
  screens,
  iconButton("add", "Start a tag", () => openNewTag()),
);
fill(byId("side-learn"), learnPrompt());
byId("skip").onclick = () => main.focus();
library.addEventListener("change", drawSide);
// A queue or a preview in use is left alone.
library.addEventListener("learned", () => main.matches(":has(.welcome, .results, .label-errors)") && route());
addEventListener("hashchange", route);
addEventListener("keydown", onKey);
addEventListener("unhandledrejection", (event) => (event.preventDefault(), showError(event.reason)));
// Another tab, or `earmark learn`, may have changed things meanwhile.
document.addEventListener("visibilitychange", () => document.hidden || library.refresh());
route();
