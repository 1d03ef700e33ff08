// The addresses of the screens, and the tags that they name.

export const link = (screen, parameters = {}) => `#${screen}?${new URLSearchParams(parameters)}`.replace(/\?$/, "");
/** @param {Tag} tag */
export const tagLink = ([category, name], screen = "tag") => link(screen, { category, name });
/** @returns {Tag} */
export const linkedTag = (parameters) => [parameters.get("category"), parameters.get("name")];
/** @type {(one: Tag, other: Tag) => boolean} */
export const sameTag = (one, other) => one[0] === other[0] && one[1] === other[1];
