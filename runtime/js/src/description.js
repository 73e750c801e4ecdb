// What a file says of its model. An error's message follows the file's name.
import { RULES } from "./answers.js";

const FORMAT = 3;

export function parseDescription(json) {
  let stored;
  try {
    stored = JSON.parse(json);
  } catch {
    throw new Error("is damaged: its metadata cannot be read.");
  }
  if (stored?.format > FORMAT) {
    throw new Error(`has format ${stored.format}, and this seqfw-runtime reads up to ${FORMAT}. Upgrade it.`);
  }
  if (stored?.format === 1) stored = fromFormat1(stored);
  const isWhole = stored?.form?.keys && stored.settings && stored.ranges && stored.strings && stored.max_characters;
  if (!isWhole || !Array.isArray(stored.inputs) || !Array.isArray(stored.labels)) {
    throw new Error("is damaged: its metadata cannot be read.");
  }
  if (stored.untrained) throw new Error("was exported before its run had stored any weights. Train the run first.");
  for (const { rule, begin } of Object.values(stored.form.keys)) {
    if (!Object.hasOwn(RULES, rule)) throw new Error(`has the rule '${rule}', which is unknown. Upgrade seqfw-runtime.`);
    if (stored.format < 3 && rule === "MergedSpans" && stored.labels.some((label) => label.startsWith(begin))) {
      throw new Error("is an older tagger, which gives no finished entities. Export its run again, with `seqfw export`.");
    }
  }
  return stored;
}

// Format 1 named a kind of answer, where later ones declare it. As in seqfw/migrations/files.py.
function fromFormat1(stored) {
  const input = stored.inputs.at(-1).name;
  const score = { rule: "Output", output: "score" };
  const keys = {
    label: {
      label: { rule: "Output", output: "label" },
      score: { rule: "ScoreOfLabel", scores: "scores", label: "label" },
      scores: { rule: "ByLabel", output: "scores" },
    },
    tags: {
      tokens: { rule: "Spans", input, offsets: "offsets", length: "length", values: { tag: "tags", score: "confidence" } },
      entities: { rule: "MergedSpans", input, spans: "tokens", begin: "B-", inside: "I-" },
    },
    pieces: { text: { rule: "Joined", output: "pieces" }, score },
    span: {
      text: { rule: "Excerpt", input, offsets: "offsets" },
      start: { rule: "Item", output: "offsets", index: 0 },
      end: { rule: "Item", output: "offsets", index: 1 },
      score,
    },
  };
  const ranges = {};
  for (const [name, value] of Object.entries(stored.settings)) {
    const maximum = name === "max_length" ? Math.max(stored.max_characters, value) : Infinity;
    ranges[name] = { minimum: value < 0 ? -(2 ** 63) : 0, maximum };
  }
  return { ...stored, ranges, form: { keys: keys[stored.answer] ?? {}, views: [] } };
}
