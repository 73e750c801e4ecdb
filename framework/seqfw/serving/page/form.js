// The form for a model's inputs and settings. What is typed outlives a reload, in this tab alone.
import { folded, hint, inWords, make } from "./elements.js";

function sampleTable([{ columns, steps }, future]) {
  const past = Math.max(steps, 48);
  const cell = (name, row) => (row < past || future.columns.includes(name) ? Math.round(100 + row + 20 * Math.sin(row / 2)) : "");
  const rows = Array.from({ length: past + (future?.steps ?? 0) }, (_, row) => columns.map((name) => cell(name, row)));
  return [columns, ...rows].map((cells) => cells.join("\t")).join("\n");
}

function tableField(model) {
  const [history, future] = model.inputs;
  const box = make("textarea", { name: history.name, class: "table", rows: 6, spellcheck: false }, sampleTable(model.inputs));
  const ahead = future ? ` End each series with ${future.steps} rows that have only ${future.columns.join(", ")}.` : "";
  const advice = `Paste it with its header. It may have a column of dates too, and one of ids for several series.${ahead}`;
  return [make("label", {}, `A table of ${history.columns.join(", ")}`, box), hint(advice)];
}

const captionOf = (model, name) => model.captions[name] || inWords(name);

function textField(model, name) {
  const field = Object.keys(model.fields).find((field) => model.fields[field] === name);
  const column = model.spec.data?.[field];
  const origin = typeof column === "string" && column !== field ? make("span", { class: "hint" }, ` as in the column ${column}`) : "";
  const box = make("textarea", { name, rows: 3, dir: "auto" }, model.sample[name] ?? "Ann Lee loved Paris.");
  return make("label", {}, captionOf(model, name), origin, box);
}

function settingField(model, name) {
  const { minimum, maximum, caption } = model.ranges[name];
  const input = make("input", { type: "number", name, value: model.settings[name], min: minimum, max: maximum, step: "any" });
  return make("label", { class: "setting" }, input, make("span", {}, name, make("small", {}, caption)));
}

export class Form {
  constructor(model) {
    this.model = model;
    this.isTable = model.inputs[0].columns.length > 0;
    const settings = Object.keys(model.settings).map((name) => settingField(model, name));
    const findsEntities = model.form.views.some((view) => view.kind === "entities");
    this.redact = make("input", { type: "checkbox", id: "redact" });
    this.element = make(
      "div",
      {},
      this.isTable ? tableField(model) : model.inputs.map(({ name }) => textField(model, name)),
      findsEntities ? make("label", { class: "choice" }, this.redact, " Show the redacted text too") : [],
      settings.length ? folded("Settings", true, settings) : [],
    );
    this.boxes = [...this.element.querySelectorAll("textarea")];
    this.numbers = [...this.element.querySelectorAll("[type=number]")];
    this.element.addEventListener("input", () => this.#keep());
    this.#restore();
  }

  get texts() {
    return Object.fromEntries(this.boxes.map((box) => [box.name, box.value]));
  }

  // A series of one column may be typed on one line.
  get table() {
    const text = this.boxes[0].value;
    const isOneLine = this.model.inputs[0].columns.length === 1 && !text.trim().includes("\n");
    return isOneLine ? text.trim().split(/[,;]?\s+|;/).join("\n") : text;
  }

  // The keys of a request beside its inputs.
  get options() {
    const changed = this.numbers.filter((field) => field.value && field.value !== field.defaultValue);
    const settings = Object.fromEntries(changed.map((field) => [field.name, field.valueAsNumber]));
    return { ...(changed.length ? { settings } : {}), ...(this.redact.checked ? { redact: true } : {}) };
  }

  // The captions of the boxes that are empty.
  get missing() {
    return this.boxes.filter((box) => !box.value.trim()).map((box) => (this.isTable ? "table" : captionOf(this.model, box.name)));
  }

  #keep() {
    const changed = [...this.boxes, ...this.numbers].filter((field) => field.value !== field.defaultValue);
    const values = Object.fromEntries(changed.map((field) => [field.name, field.value]));
    try {
      sessionStorage.removeItem(`seqfw/${this.model.name}`); // or a text too long to keep would leave an older one
      sessionStorage.setItem(`seqfw/${this.model.name}`, JSON.stringify({ values, redact: this.redact.checked }));
    } catch {} // the page works without storage
  }

  #restore() {
    try {
      const { values, redact } = JSON.parse(sessionStorage.getItem(`seqfw/${this.model.name}`));
      for (const field of [...this.boxes, ...this.numbers]) field.value = values[field.name] ?? field.value;
      this.redact.checked = redact && this.element.contains(this.redact);
    } catch {} // nothing was kept
  }
}
