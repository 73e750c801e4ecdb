// Users' text and the model's labels reach the page as text nodes alone.
export function make(tag, attributes = {}, ...children) {
  const drawn = ["svg", "path", "line", "text"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) node.append(child);
  return node;
}

export const find = (selector) => document.querySelector(selector);
export const hint = (text) => make("p", { class: "hint" }, text);
export const warning = (text) => make("p", { class: "warning" }, text);
export const folded = (summary, isOpen, ...content) => make("details", isOpen ? { open: "" } : {}, make("summary", {}, summary), ...content);

// A long one scrolls down, by keyboard too. The columns from `firstNumber` on hold numbers.
export function table(header, rows, firstNumber) {
  const line = (tag, cells) => make("tr", {}, cells.map((cell, column) => make(tag, column < firstNumber ? {} : { class: "number" }, cell)));
  return make("div", { class: "scrolls", tabindex: 0 }, make("table", {}, line("th", header), rows.map((cells) => line("td", cells))));
}

export const inWords = (name) => name.replaceAll("_", " ").replace(/^./u, (letter) => letter.toUpperCase());
export const percent = (score) => `${(100 * score).toFixed(1)}%`;
export const short = (number) => String(Number(number?.toPrecision(4)));

// Writes numbers of up to `size` so that a difference of `detail` shows, as far as a float32 has digits.
export function formatter(size, detail) {
  const magnitude = (number) => Math.floor(Math.log10(number));
  const power = magnitude(size || 1);
  const digits = Math.max(Math.min(power - magnitude(detail) + 1, 7), 1);
  if (power > 8 || power < -4) return new Intl.NumberFormat("en", { notation: "scientific", maximumSignificantDigits: digits }).format;
  const decimals = Math.max(digits - 1 - power, 0);
  const options = { minimumFractionDigits: detail ? decimals : 0, maximumFractionDigits: decimals, signDisplay: "negative" };
  return new Intl.NumberFormat("en", options).format;
}
