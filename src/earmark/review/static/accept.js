// Accepting all suggestions above a confidence, with what is known of how often they are right.

import { call } from "./api.js";
import { button, count, el, field, fill, icon, latestOnly, number, shortcut } from "./dom.js";
import { openDialog, submitButton, toast } from "./notices.js";
import { audition, names, playButton, player, verdictButton } from "./songs.js";

const LEAST_TESTED = 10;

/** @param {TagCounts} counts */
export function openAccept({ tag, accepted: earlier }, changed) {
  const slider = el("input", { type: "range", min: 5, max: 95, step: 5, value: 70 });
  const [level, figures, check] = [el("strong"), el(".figures", { role: "status" }), el(".spot-check")];
  const action = submitButton("Accept");
  const latest = latestOnly();
  /** @type {Confident} The songs that were counted, which stay the same while some are checked. */
  let chosen;
  let verdicts = [];
  let isChecking = false;
  let isSaving = false;

  async function load() {
    level.textContent = slider.ariaValueText = `${slider.value}%`;
    action.disabled = true;
    chosen = await latest(call("confident", { tag, confidence: slider.valueAsNumber / 100 }));
    [verdicts, isChecking] = [[], false];
    draw();
  }

  /** @returns {[value: string, meaning: string]} */
  function accuracy() {
    const [right, tested] = chosen.precision ?? [0, 0];
    const figure = (part, whole) => `${Math.floor((10 * part) / whole)} in 10 right`;
    const yes = verdicts.filter(Boolean).length;
    if (verdicts.length) return [`${yes} of ${verdicts.length} right`, "among those that you checked at random"];
    if (tested >= LEAST_TESTED)
      return [
        figure(right, tested),
        `of ${number(tested)} such guesses for songs that you labelled, by artists hidden from the model`,
      ];
    return [
      "Not known",
      "how often such guesses are right: too few of your own labels can tell. Check some at random.",
    ];
  }

  function draw() {
    const left = chosen.songs.length - verdicts.length;
    const figure = (value, meaning) => el("p", el("strong", value), " ", el("span.quiet", meaning));
    fill(figures, figure(count(left, "song"), `would get ${tag[1]}`), chosen.songs.length > 0 && figure(...accuracy()));
    Object.assign(action, { textContent: `Accept ${count(left, "song")}`, disabled: !left });
    const song = chosen.sample[verdicts.length];
    const hadFocus = check.contains(document.activeElement);
    if (!song) fill(check);
    else if (!isChecking)
      fill(check, button(".button", startCheck, icon("play"), `Check ${chosen.sample.length} at random`));
    else {
      const answers = [verdictButton("No", () => decide(false)), verdictButton("Yes", () => decide(true))];
      fill(check, el(".row", playButton(song), names(song), answers));
      audition(song);
    }
    if (hadFocus) (check.querySelector("button") ?? slider).focus();
  }

  function startCheck() {
    isChecking = true;
    draw();
  }

  async function decide(yes) {
    const song = isChecking && chosen.sample[verdicts.length];
    if (!song || isSaving) return;
    isSaving = true;
    await call("answer", { answers: [{ tag, song: song.id, yes, how: "random" }] }).finally(() => (isSaving = false));
    verdicts.push(yes);
    draw();
  }

  async function takeBack() {
    await call("forget", { tag });
    toast(`No song has ${tag[1]} unheard any more`);
    dialog.close();
  }

  async function submit() {
    const accepted = await call("accept", { tag, songs: chosen.songs });
    toast(`Accepted ${count(accepted, "song")} as ${tag[1]}`);
  }

  const note = el(
    "p.quiet",
    "They can then be written to your files, marked as guesses. earmark does not learn from songs that you have not heard.",
  );
  const extra = earlier > 0 && button(".button", takeBack, `Take back the earlier ${number(earlier)}`);
  const dialog = openDialog(
    `Accept all for ${tag[1]}`,
    [field(["At least ", level, " likely"], slider), figures, check, note],
    { action, submit, extra },
  );
  dialog.addEventListener("close", changed);
  dialog.addEventListener("keydown", (event) => {
    const key = shortcut(event);
    if ((key === "y" || key === "n") && !event.repeat) decide(key === "y");
  });
  player.pause();
  slider.oninput = load;
  return load();
}
