// Messages, progress and dialogs.

import { button, el, fill, iconButton, number, sentence } from "./dom.js";

const TOAST_MILLISECONDS = 8000;
let toastTimer;

/** Say something to screen readers only. */
export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

/** Show a passing message. An error stays until it is dismissed. */
export function toast(text, { undo = null, isError = false } = {}) {
  const region = document.getElementById("toast");
  const close = () => fill(region);
  const undoButton = undo && button(".button", () => (close(), undo()), "Undo");
  fill(
    region,
    el(isError ? ".toast.error" : ".toast", el("span", sentence(text)), undoButton, iconButton("no", "Dismiss", close)),
  );
  clearTimeout(toastTimer);
  if (!isError) toastTimer = setTimeout(close, TOAST_MILLISECONDS);
}

export const errorLine = (error) => el("p.error-line", { role: "alert" }, sentence(error.message));

/** Show an error in the open dialog, or else as a toast. Errors that nothing catches come here. */
export function showError(error) {
  const slot = document.querySelector("dialog[open] .dialog-error");
  if (slot) fill(slot, errorLine(error));
  else toast(error.message, { isError: true });
}

/** Return an element, and the function that shows a job's progress in it. */
export function progressBar() {
  const stage = el("span", { role: "status" });
  const counts = el("span.quiet");
  const meter = el("progress", { ariaLabel: "Progress" });
  /** @param {Job} job */
  const progress = (job) => {
    if (stage.textContent !== `${job.stage}…`) stage.textContent = `${job.stage}…`;
    counts.textContent = job.total ? ` ${number(job.done)} of ${number(job.total)}` : "";
    if (job.total) Object.assign(meter, { max: job.total, value: job.done });
    else meter.removeAttribute("value");
  };
  return { bar: el(".progress", el("p", stage, counts), meter), progress };
}

/** Open a modal form. It closes once `submit` has succeeded; an error of that shows inside it. */
export function openDialog(title, content, { action = null, submit = null, extra = null } = {}) {
  const close = () => dialog.close();
  const errors = el(".dialog-error");
  let isBusy = false;
  const onsubmit = async (event) => {
    event.preventDefault();
    if (isBusy || !submit) return;
    isBusy = true;
    action.ariaDisabled = "true";
    fill(errors);
    try {
      await submit();
      close();
    } finally {
      isBusy = false;
      action.ariaDisabled = null;
    }
  };
  const footer = el("footer", extra, button(".button", close, action ? "Cancel" : "Done"), action);
  const form = el("form", { onsubmit }, el("h2", title), content, errors, footer);
  const dialog = el("dialog", { ariaLabel: title, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export const submitButton = (label) => el("button.button.primary", { type: "submit" }, label);
