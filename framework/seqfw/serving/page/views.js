// One view for each kind that an answer can declare. Each returns a list of elements.
import { exact, hint, make, percent, short } from "./elements.js";

// Offsets count code points, and JavaScript's own indexes count UTF-16 units.
function highlighted(text, spans, labels) {
  const kinds = [...new Set(labels.map((label) => label.replace(/^[BI]-/, "")))].filter((kind) => kind !== "O");
  const characters = Array.from(text);
  const paragraph = make("p");
  let position = 0;
  for (const span of spans) {
    const mark = make("mark", span.score === undefined ? {} : { title: percent(span.score) }, span.text);
    const label = span.label ?? span.tag;
    if (label !== undefined) {
      mark.dataset.label = label;
      mark.style.setProperty("--hue", (50 + (360 * kinds.indexOf(label)) / (kinds.length || 1)) % 360);
    }
    paragraph.append(characters.slice(position, span.start).join(""), mark);
    position = span.end;
  }
  paragraph.append(characters.slice(position).join(""));
  return paragraph;
}

function bar([label, score]) {
  const filled = make("div");
  filled.style.width = percent(score);
  return make("div", { class: "bar" }, make("span", {}, label), make("div", { class: "track" }, filled), percent(score));
}

function excerpt({ value, input, answer }) {
  if (!value) return [hint("No answer was found.")];
  const context = highlighted(input, [{ ...answer, text: value }], []);
  context.className = "context";
  context.tabIndex = 0;
  requestAnimationFrame(() => (context.scrollTop = context.querySelector("mark").offsetTop - 60));
  return [make("p", {}, make("strong", {}, value)), context];
}

function curve(past, [forecast, lower, upper]) {
  const values = [...past, ...forecast, ...(lower ?? []), ...(upper ?? [])].filter((value) => value !== null);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const point = (value, step) => `${(700 * step) / (past.length + forecast.length - 1)},${155 - (150 * (value - low)) / (high - low || 1)}`;
  const before = past.flatMap((value, step) => (value === null ? [] : [point(value, step)]));
  const ahead = (row) => [...before.slice(-1), ...row.map((value, step) => point(value, past.length + step))];
  return make(
    "svg",
    { viewBox: "0 0 700 160", role: "img", "aria-label": `The past and the forecast, from ${exact(low)} to ${exact(high)}` },
    ...(upper ? [make("polygon", { points: [...ahead(lower), ...ahead(upper).reverse()].join(" ") })] : []),
    make("polyline", { points: before.join(" ") }),
    make("polyline", { class: "forecast", points: ahead(forecast).join(" ") }),
  );
}

// The first view of rows draws the others too, as the two ends of its interval.
function rows({ view, input, answer, model }) {
  const keys = model.form.views.filter((other) => other.kind === "rows").map((other) => other.key);
  if (view.key !== keys[0]) return [];
  return model.labels.map((name, target) => {
    const column = model.inputs.find((item) => item.name === view.input).columns.indexOf(name);
    const columns = keys.map((key) => answer[key].map((row) => row[target]));
    const past = input.slice(-Math.max(60, 3 * columns[0].length)).map((row) => row[column]);
    const line = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
    const steps = columns[0].map((_, step) => line("td", [answer.dates?.[step] ?? step + 1, ...columns.map((values) => exact(values[step]))]));
    const table = make("div", { class: "steps", tabindex: 0 }, make("table", {}, line("th", ["", ...keys]), ...steps));
    return make("div", {}, make("p", {}, answer.id ? `${answer.id}: ${name}` : name), curve(past, columns), table);
  });
}

const spans = ({ value, input, model }) => [highlighted(input, value, model.labels), ...(value.length ? [] : [hint("Nothing was found in this text.")])];

const VIEWS = {
  text: ({ value }) => [[value].flat().join(", ") ? make("p", {}, [value].flat().join(", ")) : hint("The answer is empty.")],
  probability: ({ value }) => [make("small", {}, `Probability ${percent(value)}`)],
  numbers: ({ value }) => [Array.isArray(value) ? make("pre", {}, value.map(short).join("  ")) : make("p", {}, exact(value))],
  bars: ({ value }) => Object.entries(value).sort((a, b) => b[1] - a[1]).slice(0, 20).map(bar),
  entities: spans,
  tokens: spans,
  excerpt,
  rows,
};

export function show(model, inputs, answer) {
  if (!model.form.views.length) return [make("pre", {}, JSON.stringify(answer, null, 1))];
  return model.form.views.flatMap((view) => VIEWS[view.kind]({ view, value: answer[view.key], input: inputs[view.input], answer, model }));
}
