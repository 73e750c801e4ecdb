// The text as strings and <mark> elements, for `element.append(...)`. None of it is read as HTML.
export function highlight(text, entities) {
  const parts = [];
  let shown = 0;
  for (const { start, end, label } of entities) {
    const mark = document.createElement("mark");
    mark.textContent = text.slice(Math.max(start, shown), end);
    mark.title = mark.dataset.label = label;
    parts.push(text.slice(shown, start), mark);
    shown = Math.max(end, shown);
  }
  return [...parts, text.slice(shown)];
}
