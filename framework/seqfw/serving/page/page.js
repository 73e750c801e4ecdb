// Users' text and the model's labels reach the page as text nodes alone.
const find = (selector) => document.querySelector(selector);

function make(tag, attributes = {}, ...children) {
  const drawn = ["svg", "polyline", "text"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const percent = (score) => `${(100 * score).toFixed(1)}%`;
const short = (number) => String(Number(number.toPrecision(4)));

// Offsets count code points, and JavaScript's own indexes count UTF-16 units.
function highlighted(text, spans) {
  const characters = Array.from(text);
  const paragraph = make("p");
  let position = 0;
  for (const span of spans) {
    const mark = make("mark", span.score === undefined ? {} : { title: percent(span.score) }, span.text);
    const label = span.label ?? span.tag;
    if (label !== undefined) {
      mark.dataset.label = label;
      mark.style.setProperty("--hue", Array.from(label).reduce((hue, c) => (hue * 47 + c.codePointAt(0) * 7) % 360, 0));
    }
    paragraph.append(characters.slice(position, span.start).join(""), mark);
    position = span.end;
  }
  paragraph.append(characters.slice(position).join(""));
  return paragraph;
}

function curve(name, past, future) {
  const values = [...past, ...future];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const points = values.map((y, x) => `${50 + (640 * x) / (values.length - 1)},${130 - (120 * (y - low)) / (high - low || 1)}`);
  const drawing = make(
    "svg",
    { viewBox: "0 0 700 140", role: "img" },
    make("polyline", { points: points.slice(0, past.length).join(" ") }),
    make("polyline", { class: "forecast", points: points.slice(past.length - 1).join(" ") }),
    make("text", { y: 14 }, short(high)),
    make("text", { y: 134 }, short(low)),
  );
  return make("div", {}, make("p", {}, `${name}: ${future.map(short).join(", ")}`), drawing);
}

const bar = ([label, value]) => make("div", { class: "bar" }, make("span", {}, label), make("progress", { value }), percent(value));

// Each kind of view gets its key's value, the input that it names, the whole answer, and the view itself.
const VIEWS = {
  text: (value) => [make("p", {}, [value].flat().join(", "))],
  probability: (value) => [make("small", {}, percent(value))],
  numbers: (value) => (Array.isArray(value) ? [make("pre", {}, value.map(short).join("  "))] : [make("p", {}, String(Number(value.toPrecision(7))))]),
  bars: (scores) => Object.entries(scores).sort((a, b) => b[1] - a[1]).slice(0, 20).map(bar),
  entities: (spans, text) => [highlighted(text, spans)],
  tokens: (spans, text) => [highlighted(text, spans)],
  excerpt: (value, text, answer) => [highlighted(text, value ? [{ ...answer, text: value }] : [])],
  rows: (future, past, answer, view) =>
    model.labels.map((name, target) => {
      const column = model.inputs.find((input) => input.name === view.input).columns.indexOf(name);
      return curve(name, past.slice(-120).map((row) => row[column]), future.map((row) => row[target]));
    }),
};

function show(answer, inputs) {
  if (!model.form.views.length) return [make("pre", {}, JSON.stringify(answer, null, 1))];
  return model.form.views.flatMap((view) => VIEWS[view.kind](answer[view.key], inputs[view.input], answer, view));
}

function read(input, box) {
  if (!input.columns.length) return box.value;
  const lines = box.value.trim().split(/\s*\n\s*/).map((line) => line.split(/\s*[,;\s]\s*/).map((cell) => (cell ? Number(cell) : NaN)));
  // One column may be typed along one line.
  return input.columns.length === 1 && lines.length === 1 ? lines[0].map((value) => [value]) : lines;
}

async function predict(event) {
  event.preventDefault();
  const inputs = [Object.fromEntries(model.inputs.map((input, index) => [input.name, read(input, boxes[index])]))];
  const settings = Object.fromEntries(fields.filter((field) => field.value).map((field) => [field.name, field.valueAsNumber]));
  find("button").disabled = true;
  try {
    const headers = { "Content-Type": "application/json" };
    const reply = await (await fetch("predict", { method: "POST", headers, body: JSON.stringify({ inputs, settings }) })).json();
    if (!reply.outputs) throw new Error(reply.detail);
    const [answer] = reply.outputs;
    const note = answer.truncated ? [make("small", {}, "A length limit cut this answer or its input.")] : [];
    find("#answer").replaceChildren(...show(answer, inputs[0]), ...note);
    find("#json").textContent = JSON.stringify(answer, null, 1);
    find("details").hidden = false;
  } catch (error) {
    find("#answer").replaceChildren(make("p", { class: "error" }, error.message));
    find("details").hidden = true;
  }
  find("button").disabled = false;
}

const model = await (await fetch("model")).json();
const boxes = model.inputs.map((input) => make("textarea", { name: input.name, rows: model.inputs.length > 1 ? 3 : 4 }));
const fields = Object.entries(model.settings).map(([name, value]) => make("input", { type: "number", min: model.ranges[name].minimum, step: "any", name, value }));
const hint = (input) => (input.columns.length ? `: ${input.steps} lines or more of ${input.columns.join(", ")}` : "");
find("#head").textContent = model.head;
find("#metrics").textContent = Object.entries(model.metrics).slice(0, 3).map(([name, value]) => `dev ${name} ${short(value)}`).join(" · ");
find("#inputs").append(...model.inputs.map((input, index) => make("label", {}, input.name + hint(input), boxes[index])));
find("#settings").append(...fields.map((field) => make("label", {}, field.name, field)));
find("form").addEventListener("submit", predict);
find("form").addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && predict(event));
find("button").disabled = false;
