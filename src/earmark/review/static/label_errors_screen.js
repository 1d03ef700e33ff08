// The user's own labels that look wrong.

import { call, library } from "./api.js";
import { button, count, el, emptyState, fill, header, icon, percent } from "./dom.js";
import { names, playButton } from "./songs.js";

export async function labelErrorsScreen(main, parameters, signal) {
  const { total, errors, classes } = await call("label_errors");
  if (signal.aborted) return;
  const hasModel = library.overview.tags.some(({ kind }) => kind === "learned");
  const why = hasModel
    ? "Each of your labels fits how its song sounds, as far as earmark can tell."
    : "earmark has learned no tags of yours yet, so it cannot judge them.";
  const advice = `${count(total, "label")} ${total === 1 ? "looks" : "look"} wrong. Listen, and settle each. That teaches earmark; it removes nothing from your files.`;
  const list = el(
    "ul.plain.label-errors",
    errors.map((error) => row(error, classes.includes(error.labelled[0]))),
  );
  const more =
    total > errors.length &&
    button(".button", () => labelErrorsScreen(main, parameters, signal).then(() => main.focus()), "Show the next ones");
  const head = header(el("h1", "Check labels"), total > 0 && el("p.quiet", advice));
  fill(main, el(".screen", head, total ? list : emptyState("Nothing looks wrong", el("p", why)), more));
}

/** @param {LabelError} error */
function row({ song, labelled, labelled_probability, sounds, sounds_probability }, isClass) {
  const choices = el(".actions");
  const tag = (kind, [, name], share) => el(`span.chip.${kind}`, name, " ", el("small", percent(share)));
  const claim = el(
    "p.claim",
    "Labelled ",
    tag("yours", labelled, labelled_probability),
    " sounds ",
    tag("guessed", sounds, sounds_probability),
  );
  const item = el("li", playButton(song), names(song), claim, choices);

  async function settle(outcome, ...verdicts) {
    /** @type {Answer[]} */
    const answers = [labelled, sounds].map((each, index) => ({
      tag: each,
      song: song.id,
      yes: verdicts[index],
      how: "asked",
    }));
    await call("answer", { answers });
    item.classList.add("settled");
    fill(choices, el("span.outcome", { role: "status" }, icon("yes"), outcome), button(".button", undo, "Undo"));
    const next = item.nextElementSibling?.querySelector(".play");
    const wasListening = item.querySelector(".play.current");
    (next ?? choices.querySelector("button")).focus();
    if (wasListening) next?.click();
    await library.refresh();
  }

  async function undo() {
    for (const each of [labelled, sounds]) await call("forget", { tag: each, songs: [song.id] });
    offer();
    choices.querySelector("button").focus();
    await library.refresh();
  }

  function offer() {
    item.classList.remove("settled");
    fill(
      choices,
      button(".button", () => settle(`Stays ${labelled[1]}`, true, false), `Keep ${labelled[1]}`),
      !isClass && button(".button", () => settle("Now both", true, true), "Both"),
      button(".button", () => settle(`Now ${sounds[1]}`, false, true), `Change to ${sounds[1]}`),
    );
  }

  offer();
  return item;
}
