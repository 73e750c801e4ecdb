// Opens the model that the address names, and shows its answers.
import { call, hasKey } from "./client.js";
import { find, hint, make, short, warning } from "./elements.js";
import { Form } from "./form.js";
import { knowsNoWord } from "./nonsense.js";
import { addSnippets } from "./snippets.js";
import { show } from "./views.js";

const ROOT = location.pathname.replace(/(models\/[^/]+\/)?$/, "");
const REMEMBERED = 8;

let model, form, earlier;
let running = new AbortController();

// Stops what the page was waiting for, and so the server's work on it. Returns the signal for what comes next.
function restart(isWorking = false) {
  running.abort();
  running = new AbortController();
  showWorking(isWorking);
  return running.signal;
}

// Predict stays enabled, or it would lose the focus.
function showWorking(isWorking) {
  if (document.activeElement === find("#stop")) find("#predict").focus();
  find("#answer").ariaBusy = isWorking;
  find("#working").hidden = !isWorking;
  find("#idle").hidden = isWorking;
}

function showAnswer(elements, outputs) {
  showWorking(false);
  find("#answer").replaceChildren(...elements);
  find("#json").textContent = outputs ? JSON.stringify(outputs.length > 1 ? outputs : outputs[0], null, 1) : "";
  find("#raw").hidden = !outputs;
}

const askTable = (signal) => call(`table?${new URLSearchParams({ settings: JSON.stringify(form.options.settings ?? {}) })}`, signal, form.table);
const request = async () => ({ inputs: form.isTable ? (await askTable()).inputs : [form.texts], ...form.options });
const refreshSnippets = addSnippets(find("#snippets"), request, hasKey);

async function askTexts(signal) {
  const [inputs, options] = [[form.texts], form.options];
  const ask = async (inputs) => (await call("predict", signal, JSON.stringify({ inputs, ...options }))).outputs;
  const outputs = await ask(inputs);
  const isUnknown = await knowsNoWord(model, inputs[0], outputs[0], ask).catch(() => false); // a limit must not cost the answer
  const warnings = isUnknown ? ["The model says much the same of nonsense, so it may know none of these words."] : [];
  return { warnings, inputs, previews: [], outputs };
}

async function predict() {
  const signal = restart(true);
  if (form.missing.length) return showAnswer([hint(`Type the ${form.missing.join(" and the ").toLowerCase()} first.`)]);
  try {
    const { warnings, inputs, previews, outputs } = await (form.isTable ? askTable(signal) : askTexts(signal));
    if (signal.aborted) return;
    if (outputs.some((answer) => answer.truncated)) warnings.push("A length limit cut this answer or its input.");
    if (outputs.some((answer) => answer.unknown_script)) {
      warnings.push("This script was trimmed from the model's vocabulary, so the answer may be wrong.");
    }
    const answered = outputs.map((answer, index) => ({ answer, inputs: inputs[index], preview: previews[index] }));
    showAnswer([...warnings.map(warning), ...show(model, answered, earlier)], outputs);
    earlier = [answered[0], ...earlier].slice(0, REMEMBERED);
  } catch (error) {
    if (!signal.aborted) showAnswer([make("p", { class: "error" }, error.message)]);
  }
}

// Another model opens with no reload, so that the key is not asked for again.
function link([name, head]) {
  const anchor = make("a", { href: `${ROOT}models/${encodeURIComponent(name)}/`, "data-name": name }, name, " ", make("small", {}, head));
  anchor.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState(null, "", anchor.href);
    open();
  });
  return anchor;
}

function about() {
  const scores = Object.entries(model.metrics).filter(([, value]) => value !== null).slice(0, 3);
  const listed = scores.map(([name, value]) => `${name} ${short(value)}`).join(", ");
  return `Task: ${model.head}.${listed && ` Scores against ${model.measured_against || "dev data"}: ${listed}.`}`;
}

async function open() {
  const signal = restart();
  let problem = "";
  try {
    if (!find("#models a")) find("#models").append(...Object.entries(await call(`${ROOT}models`, signal)).map(link));
    model = await call("model", signal);
  } catch (error) {
    if (signal.aborted) return;
    [model, problem] = [null, error.message];
  }
  const links = [...find("#models").children];
  for (const anchor of links) anchor.ariaCurrent = anchor.dataset.name === model?.name ? "page" : null;
  find("#models").hidden = links.length < (model ? 2 : 1);
  find("#problem").textContent = problem;
  find("#about").textContent = model ? about() : "";
  find("h1").textContent = model?.name ?? "seqfw";
  document.title = model ? `${model.name} · seqfw` : "seqfw";
  find("main").hidden = !model;
  if (!model) return;
  [form, earlier] = [new Form(model), []];
  find("#fields").replaceChildren(form.element);
  showAnswer([]);
  refreshSnippets();
}

let typing;

find("#ask").addEventListener("submit", (event) => {
  event.preventDefault();
  predict();
});
find("#ask").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  find("#ask").requestSubmit();
});
find("#ask").addEventListener("input", (event) => {
  if (event.target === form.redact) predict();
  clearTimeout(typing);
  if (form.isTable) typing = setTimeout(refreshSnippets, 500); // the server must read it
  else refreshSnippets();
});
find("#stop").addEventListener("click", () => {
  restart();
  showAnswer([hint("Stopped.")]);
});
addEventListener("popstate", open);
open();
