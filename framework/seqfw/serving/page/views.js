// One view for each kind that an answer can declare. Each returns a list of elements.
import { chart } from "./chart.js";
import { folded, formatter, hint, inWords, make, percent, short, table } from "./elements.js";

const MOST_BARS = 8;
const MOST_NUMBERS = 8;

const heading = (text) => make("h2", {}, text);
const result = (...content) => make("p", { class: "result", dir: "auto" }, ...content);

function text({ value, input }) {
  const written = [value].flat().join(", ");
  if (!written) return [hint(Array.isArray(value) ? "None." : "The answer is empty.")];
  return [result(input ? make("span", { class: "given" }, input) : [], written)];
}

// A label keeps the hue that it first got. Steps of the golden angle leave any number of them well apart.
const hues = new Map();

// Offsets count code points, and JavaScript's own indexes count UTF-16 units.
function highlighted(text, spans) {
  const characters = Array.from(text);
  const paragraph = make("p", { class: "marked scrolls", dir: "auto", tabindex: 0 });
  let position = 0;
  for (const span of spans) {
    const mark = make("mark", span.score === undefined ? {} : { title: percent(span.score) }, span.text);
    const label = span.label ?? span.tag;
    if (label !== undefined) {
      if (!hues.has(label)) hues.set(label, 50 + 137.5 * hues.size);
      mark.dataset.label = label;
      mark.style.setProperty("--hue", hues.get(label));
    }
    paragraph.append(characters.slice(position, span.start).join(""), mark);
    position = span.end;
  }
  paragraph.append(characters.slice(position).join(""));
  return paragraph;
}

const tokens = ({ value, input }) => [highlighted(input, value), ...(value.length ? [] : [hint("Nothing was found in this text.")])];

function entities({ value, input, answer }) {
  const rows = value.map((entity) => [entity.label, entity.text, entity.score === undefined ? "" : percent(entity.score)]);
  return [
    ...tokens({ value, input }),
    ...(rows.length ? [table(["Type", "Text", "Probability"], rows, 2)] : []),
    ...("redacted" in answer ? [heading("Redacted text"), make("p", { id: "redacted", class: "result scrolls", dir: "auto", tabindex: 0 }, answer.redacted)] : []),
  ];
}

function excerpt({ value, input, answer }) {
  if (!value) return [hint("No answer was found.")];
  const context = highlighted(input, [{ start: answer.start, end: answer.end, text: value }]);
  requestAnimationFrame(() => (context.scrollTop = context.querySelector("mark").offsetTop - 60));
  return [result(make("strong", {}, value)), context];
}

// `share` and `threshold` are parts of the track's length.
function bar(label, share, figure, { threshold, description } = {}) {
  const track = make("div", { class: "track" });
  track.style.setProperty("--share", percent(Math.min(Math.max(share, 0), 1)));
  const row = make("div", { class: "bar" }, make("span", { dir: "auto" }, label), track, make("data", { value: share }, figure));
  if (threshold !== undefined) {
    track.style.setProperty("--threshold", percent(threshold));
    row.classList.add(share > threshold ? "passes" : "fails");
    row.append(make("small", { class: "threshold" }, `needs ${percent(threshold)}`));
  }
  if (description) row.append(make("small", { class: "description", dir: "auto" }, description));
  return row;
}

// Labels that pass their thresholds come first, and are never folded away.
function bars({ view, value }) {
  const [thresholds, descriptions] = [view.thresholds, view.descriptions].map((byLabel) => new Map(Object.entries(byLabel)));
  const passes = ([label, score]) => score > thresholds.get(label);
  const ranked = Object.entries(value).sort((a, b) => passes(b) - passes(a) || b[1] - a[1]);
  const rows = ranked.map(([label, score]) => bar(label, score, percent(score), { threshold: thresholds.get(label), description: descriptions.get(label) }));
  const others = rows.length > MOST_BARS + 2 ? rows.splice(Math.max(MOST_BARS, ranked.filter(passes).length)) : [];
  return [
    ...(thresholds.size ? [hint("A label is given where its bar passes the mark, which is that label's threshold.")] : []),
    ...rows,
    ...(others.length ? [folded(`${others.length.toLocaleString("en")} more`, false, others)] : []),
  ];
}

function cosine(first, second) {
  const dot = (a, b) => a.reduce((sum, number, index) => sum + number * b[index], 0);
  return dot(first, second) / (Math.sqrt(dot(first, first) * dot(second, second)) || 1);
}

// A vector says little alone, so it is compared with those of the texts before it.
function similarities({ view, value, inputs, earlier }) {
  const joined = (inputs) => Object.values(inputs).join(" ");
  const cosines = new Map(earlier.map((item) => [joined(item.inputs), cosine(value, item.answer[view.key])]));
  cosines.delete(joined(inputs));
  if (!cosines.size) return [hint("Texts of like meaning get like vectors. Predict another text, to compare the two.")];
  const cut = (text) => text.replace(/^(.{80}).+/su, "$1…");
  const rows = [...cosines].sort((a, b) => b[1] - a[1]).map(([text, cosine]) => bar(cut(text), cosine, cosine.toFixed(2)));
  return [heading("Similarity to your earlier texts"), hint("The cosine of two vectors, from -1 to 1. The higher, the more alike."), ...rows];
}

function numbers(shown) {
  const { value, model } = shown;
  if (!Array.isArray(value)) return [result(formatter(Math.abs(value), Number.isInteger(value) ? 0 : Math.min(Math.abs(value) / 1000, 0.1))(value))];
  const listed = value.flat(Infinity).map(short);
  const count = listed.length > MOST_NUMBERS ? `${listed.length.toLocaleString("en")} numbers, of which these are the first:` : `${listed.length} numbers:`;
  return [hint(count), make("pre", {}, listed.slice(0, MOST_NUMBERS).join("  ")), ...(model.answer === "vector" ? similarities(shown) : [])];
}

// The first view of rows draws the others too, as the two ends of its interval.
function rows({ view, input, answer, preview, model }) {
  const keys = model.form.views.filter((other) => other.kind === "rows").map((other) => other.key);
  return model.labels.map((name, target) => {
    const column = model.inputs.find((item) => item.name === view.input).columns.indexOf(name);
    const columns = keys.map((key) => answer[key].map((row) => row[target]));
    const steps = columns[0].length;
    const past = input.slice(-Math.min(Math.max(60, 3 * steps), preview.dates?.length ?? Infinity)).map((row) => row[column] ?? null);
    const before = preview.dates?.slice(-past.length) ?? past.map((_, step) => `step\u00a0${step + 1 - past.length}`);
    const after = answer.dates ?? columns[0].map((_, step) => `step\u00a0+${step + 1}`);
    const unit = new Map(Object.entries(preview.units ?? {})).get(name) ?? "";
    const title = make("h3", {}, name, unit && ` (${unit})`);
    if (!steps) return make("section", {}, title, hint("The series is closed at each step of the forecast."));
    const [low, high] = [Math.min(...columns.flat()), Math.max(...columns.flat())];
    const format = formatter(Math.max(-low, high), (high - low) / 100);
    const cells = after.map((time, step) => [time, ...columns.map((values) => format(values[step]))]);
    const figures = table(["When", ...keys.map(inWords)], cells, 1);
    return make("section", {}, title, chart(past, columns, [...before, ...after]), figures);
  });
}

const probability = ({ view, value }) => [hint(`${view.caption || "Probability"} ${percent(value)}`)];

const VIEWS = { text, probability, numbers, bars, entities, tokens, excerpt, rows };

// `answered` and `earlier` list the `inputs`, `answer` and `preview` of this request's inputs, and of those before it.
export function show(model, answered, earlier) {
  const declared = model.form.views;
  if (!declared.length) return answered.map(({ answer }) => make("pre", { tabindex: 0 }, JSON.stringify(answer, null, 1)));
  const views = declared.filter((view) => view.kind !== "rows" || view === declared.find((other) => other.kind === "rows"));
  views.sort((a, b) => (a.kind === "bars") - (b.kind === "bars")); // so that the parts of the answer stay together
  return answered.flatMap((item) =>
    views.flatMap((view) => {
      const [value, input] = [item.answer[view.key], item.inputs[view.input]];
      const shown = { ...item, view, value, input, model, earlier };
      const elements = value === null ? [hint("The model gave no finite number.")] : VIEWS[view.kind](shown);
      const caption = (item.answer.id ? `${item.answer.id}: ` : "") + (view.caption || inWords(view.key));
      return view.kind === "probability" ? elements : [heading(caption), ...elements];
    }),
  );
}
