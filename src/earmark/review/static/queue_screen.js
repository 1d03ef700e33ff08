// One tag's suggestions, a song at a time.

import { openAccept } from "./accept.js";
import { call, library } from "./api.js";
import { button, count, el, emptyState, fill, header, hidden, icon, meter, number, percent, shortcut } from "./dom.js";
import { openEditTag } from "./edit_tag.js";
import { linkedTag, sameTag, tagLink } from "./links.js";
import { announce, toast } from "./notices.js";
import { audition, byline, chips, cover, names, playButton, player, prepare, verdictButton } from "./songs.js";

const SOURCES = { learned: "learned from your songs", stock: "a stock tag", new: "from your words and examples" };
const RECENT_SHOWN = 7;

export async function queueScreen(main, parameters, signal) {
  const tag = linkedTag(parameters);
  /** @type {{ song: Song, verdict: "yes" | "no" | "skip" }[]} "Back" takes them back one by one. */
  const steps = [];
  const unplayable = [];
  /** @type {Queue} */
  let queue;
  let isBusy = false;

  const summary = el("p.quiet");
  const [song, upNext, recent] = [el(".stage-song"), el("ol.plain.up-next"), el("ol.plain.recent")];
  const keys = { b: back, n: () => decide("no"), s: () => decide("skip"), y: () => decide("yes") };
  const control = (label) =>
    verdictButton(label, keys[label[0].toLowerCase()], el("kbd", { ariaHidden: "true" }, label[0]));
  const verdicts = el(".verdicts", ["No", "Yes", "Skip", "Back"].map(control));
  const art = el(".stage-art");
  const stage = el("section.stage", { ariaLabel: "Suggestion" }, art, song, verdicts);
  const lists = el(
    ".columns",
    el("section", el("h2", "Up next"), upNext),
    el("section", el("h2", "Your answers"), recent),
  );

  /** Do one thing at a time, so that no answer goes to a song that has not been shown. */
  async function alone(action) {
    if (isBusy) return;
    isBusy = true;
    try {
      await action();
    } finally {
      isBusy = false;
    }
    if (!signal.aborted && player.failed && player.track.id === queue.songs[0]?.id) passOver();
  }

  async function load(first = "") {
    const skipped = [...unplayable, ...steps.filter(({ verdict }) => verdict === "skip").map((step) => step.song.id)];
    const before = queue;
    queue = await call("queue", { tag, skipped, first });
    if (signal.aborted) return;
    const [now] = queue.songs;
    if (now) listen();
    else if (before) player.pause();
    drawSummary();
    drawSong(now);
    drawLists(before?.songs.map(({ id }) => id));
    announce(now ? `${now.title}, ${now.artist}. ${percent(now.probability)} likely.` : "No more suggestions.");
  }

  const listen = () =>
    audition(queue.songs[0], { previous: steps.length ? back : undefined, next: keys.s, ended: () => {} });

  function decide(verdict) {
    return alone(async () => {
      const [now] = queue.songs;
      if (!now) return;
      if (verdict !== "skip")
        await call("answer", { answers: [{ tag, song: now.id, yes: verdict === "yes", how: "asked" }] });
      steps.push({ song: now, verdict });
      await load();
      library.refresh();
    });
  }

  function back() {
    return alone(async () => {
      const step = steps.at(-1);
      if (!step) return;
      if (step.verdict !== "skip") await call("forget", { tag, songs: [step.song.id] });
      steps.pop();
      await load(step.song.id);
      library.refresh();
    });
  }

  function passOver() {
    if (player.track.id !== queue.songs[0]?.id) return;
    alone(async () => {
      const { id, title } = player.track;
      unplayable.push(id);
      await load();
      toast(`“${title}” cannot be played, and was skipped`);
    });
  }

  const reload = () => Promise.all([alone(load), library.refresh()]);

  function drawSummary() {
    const tally = `${count(queue.yours, "song")}${queue.accepted ? ` and ${number(queue.accepted)} accepted unheard` : ""}`;
    summary.textContent = `${queue.tag[0]} · ${tally} · ${SOURCES[queue.kind]}`;
  }

  /** @param {Suggestion} [now] */
  function drawSong(now) {
    stage.classList.toggle("finished", !now);
    for (const each of verdicts.children) each.ariaDisabled = String(!(each.matches(".back") ? steps.length : now));
    const hadFocus = art.contains(document.activeElement);
    fill(art, now && playButton(now, listen, "?large"));
    if (hadFocus) (art.firstChild ?? main).focus();
    if (!now) return fill(song, emptyState("No more suggestions", el("p", whyEmpty())));
    stage.style.setProperty("--hue", art.querySelector(".cover").style.getPropertyValue("--hue"));
    fill(
      song,
      el("p.question", "Is this ", el("strong", queue.tag[1]), "?"),
      el("h2.clipped", { dir: "auto" }, now.title),
      el("p.byline.quiet.clipped", byline(now) || now.file),
      el(
        ".row",
        el("p.confidence", meter(now.probability), `${percent(now.probability)} likely`),
        chips(now.tags.filter((each) => !sameTag(each.tag, queue.tag))),
      ),
    );
  }

  function whyEmpty() {
    if (queue.missing)
      return `The files of the remaining ${count(queue.missing, "song")} are missing. If the library has moved, run earmark learn with its new place.`;
    if (unplayable.length || steps.some(({ verdict }) => verdict === "skip"))
      return "Only songs that were skipped are left. They come up again next time.";
    if (queue.kind === "new" && !queue.yours) return "This tag has no song to go by. Add it to one in the library.";
    return `Every song that earmark has heard has an answer, or a ${queue.tag[0]} of your own.`;
  }

  /** `before` are the ids in their earlier order: each row slides from where it was. */
  function drawLists(before) {
    /** @param {Suggestion} each */
    const row = (each, index) => {
      const was = before?.indexOf(each.id) ?? index + 2;
      const hasRisen = steps.length > 0 && (was < 0 ? before.length : was) > index + 2;
      const risen = hasRisen && el("span.risen", { title: "Moved up" }, "▲", hidden(" moved up"));
      const item = el(
        "li",
        cover(each),
        names(each),
        risen,
        meter(each.probability),
        el("span.share", percent(each.probability)),
      );
      if (before) item.style.setProperty("--from", (was < 0 ? queue.songs.length : was) - index - 1);
      return item;
    };
    const missing =
      queue.missing > 0 && el("li.quiet", `${count(queue.missing, "song")} passed over: the file is missing.`);
    fill(
      upNext,
      queue.songs.length > 1 ? queue.songs.slice(1).map(row) : el("li.quiet", "Nothing else is waiting."),
      missing,
    );
    const step = ({ song: each, verdict }) =>
      el("li", cover(each), names(each), el(`span.mark.${verdict}`, icon(verdict), hidden(verdict)));
    const earlier = queue.yes + queue.no ? `So far: ${number(queue.yes)} yes, ${number(queue.no)} no. ` : "";
    const hint = el("li.quiet", `${earlier}Each answer is saved at once, and changes what comes next.`);
    fill(recent, steps.length ? steps.slice(-RECENT_SHOWN).reverse().map(step) : hint);
  }

  await alone(load);
  if (signal.aborted) return;
  const actions = el(
    ".actions",
    button(".button", () => openAccept(queue, reload), icon("all"), "Accept all…"),
    el("a.button", { href: tagLink(queue.tag, "library") }, icon("library"), "Songs"),
    button(".button", () => openEditTag(queue.tag), icon("write"), "Edit"),
  );
  fill(main, el(".screen", header(el("h1", { dir: "auto" }, queue.tag[1]), summary, actions), stage, lists));
  player.addEventListener("failed", passOver, { signal });
  player.audio.addEventListener("playing", () => queue.songs[1] && prepare(queue.songs[1]), { signal });
  signal.addEventListener("abort", () => player.setActions({}));
  const onKey = (event) => !event.repeat && !document.querySelector("dialog[open]") && keys[shortcut(event)]?.();
  document.addEventListener("keydown", onKey, { signal });
}
