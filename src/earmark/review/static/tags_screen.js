// All tags, by category.

import { categories, library } from "./api.js";
import { button, count, el, emptyState, fill, header, icon, number } from "./dom.js";
import { restoreTag } from "./edit_tag.js";
import { learnPrompt } from "./learning.js";
import { tagLink } from "./links.js";
import { openNewTag } from "./new_tag.js";

export function tagsScreen(main, _, signal) {
  const body = el("div");
  const start = button(".button.primary", () => openNewTag(), icon("add"), "Start a tag");
  const head = header(el("h1", "Tags"), el("p.quiet", "Choose one to hear its suggestions."), el(".actions", start));
  fill(main, el(".screen", head, learnPrompt(signal), body));

  let drawn;
  const draw = () => {
    const { tags = [], edits = [], lost } = library.overview;
    if (drawn === (drawn = JSON.stringify([tags, edits]))) return;
    const sections = [...categories()].map(([name, each]) =>
      el("section", el("h2", name), el("ul.plain.cards", each.map(card))),
    );
    fill(
      body,
      lost > 0 &&
        el(
          "p.quiet",
          `${count(lost, "answer")} about songs that are not in the library will count again if they return.`,
        ),
      tags.length ? sections : emptyState("No tags yet", el("p", "Start one from a few words or songs.")),
      edits.length > 0 && el("section", el("h2", "Renamed, merged and deleted"), el("ul.plain.edits", edits.map(edit))),
    );
  };
  /** @param {TagEdit} edit */
  const edit = ({ tag, now }) => {
    const restore = button(
      ".button",
      () => restoreTag(tag).then(() => main.focus()),
      { ariaLabel: `Restore ${tag[1]}` },
      "Restore",
    );
    return el(
      "li",
      el("span", el("strong", tag[1]), now ? ` is now ${now}` : " is deleted", el("span.quiet", ` · ${tag[0]}`)),
      restore,
    );
  };
  draw();
  library.addEventListener("change", draw, { signal });
}

/** @param {TagCounts} counts */
function card({ tag, kind, yours, accepted, guessed }) {
  const tally = [
    yours + accepted > 0 && count(yours + accepted, "song"),
    guessed > 0 && `${number(guessed)} suggested`,
  ];
  const text = tally.filter(Boolean).join(" · ") || (kind === "new" ? "New" : "None suggested");
  const art = EarmarkPlayer.cover({ title: tag[0] + tag[1], subtitle: tag[1] });
  return el("li", el("a", { href: tagLink(tag) }, art, el(".names", el(".title.clipped", tag[1]), el(".quiet", text))));
}
