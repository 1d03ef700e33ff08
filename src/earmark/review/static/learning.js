// Running `earmark learn` from the page: for the first time, or to take in the answers.

import { call, finished, library } from "./api.js";
import { button, count, el, fill, sentence } from "./dom.js";
import { progressBar, toast } from "./notices.js";

/** @type {Job} As last reported, while it runs. */
let job = null;
const events = new EventTarget();

function report(latest) {
  job = latest;
  events.dispatchEvent(new Event("change"));
}

/**
 * Follow a job that this tab or another has started. The library fires "learned" when it is done.
 * @param {Job} started
 */
export async function followLearning(started) {
  if (job) return;
  await finished(started, report).finally(() => report(null));
  await library.refresh();
  library.dispatchEvent(new Event("learned"));
  toast("Learning is done, and the guesses are up to date");
}

const learn = async () => followLearning(await call("learn"));

/** Return an element that shows the progress of learning, or else what `offer` returns. */
function whileIdle(spec, offer, signal) {
  const element = el(spec);
  const { bar, progress } = progressBar();
  const draw = () => {
    if (job) progress(job);
    if (!job || element.firstChild !== bar) fill(element, job ? bar : offer());
  };
  for (const source of [events, library]) source.addEventListener("change", draw, { signal });
  draw();
  return element;
}

export function learnPrompt(signal) {
  const offer = () => {
    const { unlearned } = library.overview ?? {};
    return (
      unlearned > 0 && [
        el("p.quiet", `${count(unlearned, "new answer")} to learn from`),
        button(".button", learn, "Learn now"),
      ]
    );
  };
  return whileIdle(".learn-prompt", offer, signal);
}

export function welcomeScreen(main, _, signal) {
  const { problem, can_learn: canLearn } = library.overview;
  const offer = () =>
    canLearn
      ? [
          el("p", "earmark has yet to listen to your library. That changes no file."),
          button(".button.primary", learn, "Listen to the library"),
        ]
      : [
          el("p", "Run this in the same folder, with the place of your music:"),
          el("pre", el("code", "earmark learn ~/Music")),
          button(".button", () => location.reload(), "That is done"),
        ];
  const details = el("details.quiet", el("summary", "Details"), el("p", sentence(problem)));
  fill(
    main,
    el(
      ".screen.empty.welcome",
      el("img", { src: "icon.svg", alt: "" }),
      el("h1", "Nothing learned here yet"),
      whileIdle("div", offer, signal),
      details,
    ),
  );
}
