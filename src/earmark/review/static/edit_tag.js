// Renaming, merging and deleting a tag.

import { call, categories, library } from "./api.js";
import { button, el, field, options } from "./dom.js";
import { link, sameTag, tagLink } from "./links.js";
import { openDialog, submitButton, toast } from "./notices.js";

/** @param {Tag} tag */
export async function restoreTag(tag) {
  await call("restore_tag", { tag });
  await library.refresh();
}

/** @param {Tag} tag */
export function openEditTag(tag) {
  const others = (categories().get(tag[0]) ?? []).filter((each) => !sameTag(each.tag, tag)).map((each) => each.tag[1]);
  const name = el("input", { type: "text", value: tag[1], required: true, maxLength: 100 });
  const merge = el("select", new Option("No other tag", ""), options(others));
  const action = submitButton("Rename");
  const target = () => merge.value || name.value.trim();
  name.oninput = merge.onchange = () => {
    name.disabled = Boolean(merge.value);
    action.textContent = others.some((other) => other.toLowerCase() === target().toLowerCase()) ? "Merge" : "Rename";
  };

  async function finish(message, address) {
    await library.refresh();
    location.hash = address;
    toast(message, { undo: () => restoreTag(tag).then(() => (location.hash = tagLink(tag))) });
  }

  async function submit() {
    if (target() === tag[1]) return;
    const now = await call("rename_tag", { tag, name: target() });
    await finish(`“${tag[1]}” is now “${now[1]}”`, tagLink(now));
  }

  async function remove() {
    await call("delete_tag", { tag });
    await finish(`Deleted “${tag[1]}”`, link("tags"));
  }

  const note = el(
    "p.quiet",
    "This changes what earmark learns, suggests and writes. What your files say now stays as it is, and the page of all tags can restore this one.",
  );
  const content = [field("Name", name), others.length > 0 && field("Merge into", merge), note];
  openDialog(`Edit ${tag[1]}`, content, { action, submit, extra: button(".button.danger", remove, "Delete tag") });
}
