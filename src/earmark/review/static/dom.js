// Building the page. Text only ever becomes text nodes, never markup.

const SHAPES = {
  ...EarmarkPlayer.SHAPES,
  library: "M9 18V6l11-2v12M9 18a3 3 0 1 1-6 0 3 3 0 0 1 6 0zM20 16a3 3 0 1 1-6 0 3 3 0 0 1 6 0z",
  tags: "M3 5a2 2 0 0 1 2-2h7l9 9-9 9-9-9zM8 8h.01",
  check: "M5 21V4h13l-2.5 4.5L18 13H5",
  write: "M4 20l1-5L16 4l4 4L9 19zM13.5 6.5l4 4",
  search: "M17 10.5a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0zM15.5 15.5L21 21",
  like: "M4 10v4M8 6v12M12 9v6M16 4v16M20 10v4",
  yes: "M4.5 12.5l5 5 10-11",
  no: "M6 6l12 12M18 6L6 18",
  skip: "M6 6l6 6-6 6M13 6l6 6-6 6",
  back: "M9 5L4 10l5 5M4 10h10a5 5 0 0 1 0 10h-3",
  add: "M12 5v14M5 12h14",
  save: "M12 4v11M7 11l5 5 5-5M5 20h14",
  all: "M2 13l4.5 4.5L16 7M13 16l1.5 1.5L23 8",
};

/**
 * Return an element. `spec` is a tag and its classes, as in "p.quiet". Children that are false or null are left out.
 * @type {MakeElement}
 */
export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const icon = (name) => EarmarkPlayer.icon(SHAPES[name], name === "play" || name === "pause");
export const button = (spec, onclick, ...children) =>
  Object.assign(el(`button${spec}`, ...children), { type: "button", onclick });
export const iconButton = (name, label, onclick) =>
  button(`.icon-button.icon-${name}`, onclick, { ariaLabel: label, title: label }, icon(name));
export const hidden = (text) => el("span.visually-hidden", text);
export const field = (label, control, hint) =>
  el("label.field", el("span", label), control, hint && el("small.quiet", hint));
export const options = (values) => values.map((value) => new Option(value, value));
export const header = (title, note, actions) => el("header.head", el("div", title, note), actions);
export const emptyState = (title, ...children) => el(".empty", el("h2", title), ...children);

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.min(99, Math.floor(100 * share))}%`;

/** Return a message of the server as a sentence, with what it puts in backticks as code. */
export function sentence(text) {
  const whole = text
    .replace(/^(?!earmark)[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase())
    .replace(/(?<![.?!])$/, ".");
  return whole.split("`").map((part, index) => (index % 2 ? el("code", part) : part));
}

export function meter(share) {
  const bar = el("span.meter", { ariaHidden: "true" });
  bar.style.setProperty("--filled", percent(share));
  return bar;
}

/** Return the key of an event in lower case, unless it is meant for the browser or for a field. */
export function shortcut(event) {
  const isTyping = event.target.matches("select, input:not([type=range], [type=checkbox], [type=radio])");
  return event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || isTyping
    ? ""
    : event.key.toLowerCase();
}

/** Return a function that runs `action` once calls to it have paused. */
export function debounced(action, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

/**
 * Return a function that drops the result of a promise if a later one has been given to it.
 * @returns {<T>(promise: Promise<T>) => Promise<T>}
 */
export function latestOnly() {
  let latest;
  return async (promise) => {
    latest = promise;
    await promise.catch(() => {});
    return latest === promise ? promise : new Promise(() => {});
  };
}
