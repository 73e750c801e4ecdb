// Users' text and the model's labels reach the page as text nodes alone.
export function make(tag, attributes = {}, ...children) {
  const drawn = ["svg", "polyline", "polygon"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const hint = (text) => make("p", { class: "hint" }, text);
export const percent = (score) => `${(100 * score).toFixed(1)}%`;
export const short = (number) => String(Number(number.toPrecision(4)));

// The fewest digits that stand for the same float32.
export function exact(number) {
  for (let digits = 1; digits < 9; digits++) {
    const rounded = Number(number.toPrecision(digits));
    if (Math.fround(rounded) === Math.fround(number)) return String(rounded);
  }
  return String(Number(number.toPrecision(9)));
}
