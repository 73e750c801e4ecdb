// Builds the form from the model's description, and sends it.
import { hint, make, short } from "./elements.js";
import { addSnippets } from "./snippets.js";
import { show } from "./views.js";

const find = (selector) => document.querySelector(selector);
const NONSENSE = "qzxj vqkx fribble snarg ulmo kwyjibo thrup oogle plonth drazzy gwerp yuzzle mivven crabe jolph eskib".split(" ");
const MOST_SERIES = 12;

class Refusal extends Error {}

async function call(route, body) {
  const headers = find("#key").value ? { Authorization: `Bearer ${find("#key").value}` } : {};
  let reply, content;
  try {
    reply = await fetch(route, body === undefined ? { headers } : { method: "POST", headers, body });
    content = await reply.json();
  } catch {
    throw new Error("The server did not answer. Is it still running?");
  }
  if (!reply.ok) throw new (reply.status === 401 ? Refusal : Error)(content?.detail ?? "The server did not answer.");
  return content;
}

async function description() {
  for (;;) {
    try {
      return await call("model");
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
    find("#login").hidden = false;
    await new Promise((resolve) => find("#login").addEventListener("submit", resolve, { once: true }));
  }
}

function sampleTable() {
  const [{ columns, steps }, future] = model.inputs;
  const past = Math.max(steps, 48);
  const cell = (name, row) => (row < past || future.columns.includes(name) ? Math.round(100 + row + 20 * Math.sin(row / 2)) : "");
  const rows = Array.from({ length: past + (future?.steps ?? 0) }, (_, row) => columns.map((name) => cell(name, row)));
  return [columns, ...rows].map((cells) => cells.join("\t")).join("\n");
}

// A list of what is asked. Each has `inputs`, and a series may have its `id` and `dates`.
async function typed() {
  if (!isSeries) return [{ inputs: Object.fromEntries(boxes.map((box) => [box.name, box.value])) }];
  const isOneLine = model.inputs[0].columns.length === 1 && !boxes[0].value.trim().includes("\n");
  return (await call("table", isOneLine ? boxes[0].value.trim().split(/[,;]?\s+|;/).join("\n") : boxes[0].value)).slice(0, MOST_SERIES);
}

function request(asked) {
  const changed = fields.filter((field) => field.value && field.value !== field.defaultValue);
  const settings = Object.fromEntries(changed.map((field) => [field.name, field.valueAsNumber]));
  return { inputs: asked.map((item) => item.inputs), ...(changed.length ? { settings } : {}) };
}

// A model may know a few letters of any word, so nonsense gets a range of answers. It is asked once.
let nonsenseAnswers;

async function isLikeNonsense(answer) {
  const keys = model.form.views.filter((view) => ["bars", "numbers"].includes(view.kind)).map((view) => view.key);
  if (!keys.length || isSeries) return false;
  const inputs = NONSENSE.map((word) => Object.fromEntries(boxes.map((box) => [box.name, word])));
  nonsenseAnswers ??= (await call("predict", JSON.stringify({ inputs }))).outputs;
  const numbers = (found) => keys.flatMap((key) => (typeof found[key] === "number" ? [found[key]] : Object.values(found[key])));
  const [ours, theirs] = [numbers(answer), nonsenseAnswers.map(numbers)];
  const margin = (ours.length > 1 ? 0.05 : 0.001) * Math.max(...theirs[0].map(Math.abs));
  return ours.every((number, index) => {
    const column = theirs.map((row) => row[index]);
    return number >= Math.min(...column) - margin && number <= Math.max(...column) + margin;
  });
}

async function answered() {
  if (!boxes.every((box) => box.value.trim())) return [[hint(`Type ${boxes.map((box) => `the ${box.name}`).join(" and ")} first.`)]];
  const asked = await typed();
  showRequest(request(asked));
  const { outputs } = await call("predict", JSON.stringify(request(asked)));
  const elements = asked.flatMap(({ inputs, ...named }, index) => show(model, inputs, { ...named, ...outputs[index] }));
  if (outputs.some((answer) => answer.truncated)) elements.push(hint("A length limit cut this answer or its input."));
  if (await isLikeNonsense(outputs[0])) elements.unshift(hint("The model says much the same of nonsense, so it may know none of these words."));
  return [elements, outputs];
}

let latest = 0;

async function predict(event) {
  event.preventDefault();
  const number = ++latest;
  find("#answer").ariaBusy = true; // the button stays enabled, or it would lose the focus
  const [elements, outputs] = await answered().catch((error) => [[make("p", { class: "error" }, error.message)]]);
  if (number !== latest) return;
  find("#answer").replaceChildren(...elements);
  find("#answer").ariaBusy = false;
  find("#json").textContent = outputs ? JSON.stringify(outputs.length > 1 ? outputs : outputs[0], null, 1) : "";
  find("#raw").hidden = !outputs;
}

find("#login").addEventListener("submit", (event) => event.preventDefault());
const model = await description();
find("#login").hidden = true;
const isSeries = model.inputs[0].columns.length > 0;
const boxes = (isSeries ? model.inputs.slice(0, 1) : model.inputs).map(({ name }) =>
  make("textarea", { name, rows: isSeries ? 6 : 3 }, isSeries ? sampleTable() : (model.sample[name] ?? "Ann Lee loved Paris.")),
);
const fields = Object.entries(model.settings).map(([name, value]) => make("input", { type: "number", min: model.ranges[name].minimum, step: "any", name, value }));
const showRequest = addSnippets(find("#snippets"), Boolean(find("#key").value));
const refreshRequest = () => typed().then((asked) => showRequest(request(asked)), () => {});

find("#head").textContent = model.head;
const scores = Object.entries(model.metrics).filter(([, value]) => value !== null).slice(0, 3);
const against = scores.length && model.measured_against ? ` (against ${model.measured_against})` : "";
find("#metrics").textContent = scores.map(([name, value]) => `dev ${name} ${short(value)}`).join(" · ") + against;
find("#inputs").append(...boxes.map((box) => make("label", {}, isSeries ? `A table with the columns ${model.inputs[0].columns.join(", ")}` : box.name, box)));
find("#settings").append(...fields.map((field) => make("label", {}, field.name, field)));
find("#ask").addEventListener("submit", predict);
find("#ask").addEventListener("change", refreshRequest);
find("#ask").addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && predict(event));
refreshRequest();
