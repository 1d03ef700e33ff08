// Previewing what would be written to the files, writing it, and undoing it.

import { call, categories, finished, library } from "./api.js";
import { button, count, el, emptyState, field, fill, header, hidden, icon, number, options } from "./dom.js";
import { errorLine, progressBar, submitButton } from "./notices.js";

const FIELDS = ["genre", "mood", "grouping", "comment"];
const OTHER = "other";
const ROWS_AT_ONCE = 100;

export function writeScreen(main) {
  const outcome = el("section.outcome-panel", { tabIndex: -1, ariaLabel: "Preview" });
  const choice = (type, name, checked, label, hint) =>
    el(
      "label.choice",
      el("input", { type, name, checked, value: label }),
      el("span", label, hint && el("small.quiet", hint)),
    );
  // A category whose only tag was deleted may still have guesses in the files.
  const emptied = (library.overview.edits ?? []).map(({ tag }) => tag[0]);
  const groups = [...new Set([...emptied, ...categories().keys()])];
  const choices = groups.map((name) => choice("checkbox", "category", true, name));
  const boxes = choices.map((label) => label.querySelector("input"));
  const reviewed = choice("radio", "what", true, "What I confirmed or accepted");
  const everything = choice("radio", "what", false, "Also earmark’s other guesses", "Nobody has heard these.");
  const target = el(
    "select",
    new Option("earmark’s own fields", ""),
    options(FIELDS),
    new Option("Another field…", OTHER),
  );
  const custom = el("input", {
    type: "text",
    ariaLabel: "Name of the field",
    placeholder: "Name of the field",
    hidden: true,
  });
  // earmark's own fields take every category. Any other takes the category of its name, or those that are then ticked.
  target.onchange = () => {
    const names = groups.map((name) => name.toLowerCase());
    const isReserved = ["genre", "mood", ...names].includes(target.value);
    boxes.forEach((box, at) => {
      box.checked = ["", names[at]].includes(target.value);
      box.disabled = isReserved && !box.checked;
    });
  };
  let shown = 0; // rises with each change of the form, which makes a preview on its way worthless

  /**
   * Follow a job with its progress in view, and show what `render` makes of its result.
   * @template Result
   * @param {Promise<Job<Result>>} started
   * @param {(result: Result) => unknown} render
   */
  async function run(started, render, { isWrite = false } = {}) {
    const mine = ++shown;
    const { bar, progress } = progressBar();
    fill(outcome, bar);
    outcome.focus();
    const content = await started.then((job) => finished(job, progress)).then(render, errorLine);
    if (mine === shown || isWrite) fill(outcome, content).scrollIntoView({ block: "nearest" });
  }

  /** @param {Preview & { unchanged?: number }} preview */
  function plan(preview, title, verb, past) {
    const { changes, faults, unchanged } = preview;
    /** @param {Written} result */
    const done = (result) => [
      el(
        "header.head",
        el("h2", { role: "status" }, `${past} ${count(result.changed, "file")}`),
        verb === "Write" && result.changed > 0 && button(".button", previewUndo, icon("back"), "Undo this write"),
      ),
      faultList(result.faults),
    ];
    const go = button(
      ".button.primary",
      () => run(call("carry_out", { preview: preview.preview }), done, { isWrite: true }),
      changes.length ? `${verb} ${count(changes.length, "file")}` : "Pass over that write",
    );
    const note = unchanged > 0 && el("p.quiet", `${number(unchanged)} already up to date.`);
    return [
      header(el("h2", { role: "status" }, title), note, (changes.length > 0 || verb !== "Write") && go),
      faultList(faults),
      growingList("changes", changes, change),
    ];
  }

  function previewWrite(event) {
    event.preventDefault();
    const started = call("preview_write", {
      categories: boxes.filter((box) => box.checked).map((box) => box.value),
      field: target.value === OTHER ? custom.value.trim() : target.value,
      guesses: everything.querySelector("input").checked,
    });
    return run(started, (preview) => {
      const { changes, faults, unchanged } = preview;
      if (!changes.length && !faults.length && !unchanged)
        return emptyState("Nothing to write yet", el("p", "Answer some of a tag’s suggestions first."));
      return plan(preview, `${count(changes.length, "file")} would change`, "Write", "Wrote");
    });
  }

  function previewUndo() {
    return run(call("preview_undo"), (preview) => {
      if (!preview) return emptyState("Nothing to undo", el("p", "No write from this folder is left to take back."));
      if (!preview.time)
        return [el("h2", { role: "status" }, "No other write is left to undo"), faultList(preview.faults)];
      const time = new Date(preview.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
      return plan(preview, `Undo the write of ${time}`, "Restore", "Restored");
    });
  }

  const oninput = () => {
    shown++;
    custom.hidden = !(custom.required = target.value === OTHER);
    fill(outcome);
  };
  const form = el(
    "form.write-form",
    { onsubmit: previewWrite, oninput },
    el("div", field("Field", target, "Your own values in it stay."), custom),
    el("fieldset", el("legend", "Categories"), choices),
    el("fieldset", el("legend", "Tags"), reviewed, everything),
    el(".actions", submitButton("Preview"), button(".button", previewUndo, icon("back"), "Undo the last write…")),
  );
  const note = el("p.quiet", "Nothing changes until you have seen the preview, and every write can be undone.");
  fill(main, el(".screen", header(el("h1", "Write to files"), note), form, outcome));
}

/** @param {FileChange} change */
function change({ path, notes, edits }) {
  const cut = path.lastIndexOf("/") + 1;
  const name = el(".names", el(".title", path.slice(cut)), el(".quiet.clipped", { title: path }, path.slice(0, cut)));
  return el(
    "li",
    name,
    el(
      "div",
      edits.map(edit),
      notes.map((note) => el("p.quiet", `This ${note}.`)),
    ),
  );
}

/** @param {FieldEdit} edit */
function edit({ field: name, old, new: values, old_guesses, new_guesses, kept }) {
  const value = (text) => {
    if (old.includes(text) && kept.includes(text))
      return el("span.chip.kept", hidden("keeps "), text, el("small", " unconfirmed"));
    const isGuess = new_guesses.includes(text);
    const isNew = !old.includes(text) || old_guesses.includes(text) !== isGuess;
    const verb = !isNew ? "keeps" : old.includes(text) && !isGuess ? "confirms" : "adds";
    return el(
      `span.chip.${isGuess ? "guessed" : "yours"}${isNew ? ".added" : ""}`,
      hidden(`${verb} `),
      text,
      isGuess && el("small", " guess"),
    );
  };
  const removed = old
    .filter((text) => !values.includes(text))
    .map((text) => el("span.chip.rejected", hidden("removes "), text));
  return el(".edit", el("code.quiet", name), values.map(value), removed);
}

/** @param {Fault[]} faults */
function faultList(faults) {
  const fault = ([path, reason]) => el("li", el("strong", path), `: ${reason}`);
  return (
    faults.length > 0 &&
    el(
      "details.faults",
      { open: faults.length <= 3 },
      el("summary", `${count(faults.length, "file")} left out`),
      growingList("reasons", faults, fault),
    )
  );
}

function growingList(className, items, render) {
  const list = el(`ul.plain.${className}`);
  const grow = () => {
    list.append(...items.slice(list.children.length, list.children.length + ROWS_AT_ONCE).map(render));
    more.hidden = list.children.length >= items.length;
  };
  const more = button(".button", grow, "Show more");
  grow();
  return [list, more];
}
