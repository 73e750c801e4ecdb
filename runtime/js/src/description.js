// What a file says of its model. An error's message follows the file's name.
import { RULES } from "./answers.js";

const FORMAT = 3;
const EXPORT_AGAIN = "Export its run again, with `seqfw export`.";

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
  if (stored?.format === 1) throw new Error(`has format 1, which stores no rules for its answers. ${EXPORT_AGAIN}`);
  const isWhole = stored?.form?.keys && stored.settings && stored.ranges && stored.strings && stored.max_characters;
  if (!isWhole || !Array.isArray(stored.inputs) || !Array.isArray(stored.labels)) {
    throw new Error("is damaged: its metadata cannot be read.");
  }
  if (stored.untrained) throw new Error("was exported before its run had stored any weights. Train the run first.");
  for (const { rule, begin } of Object.values(stored.form.keys)) {
    if (!Object.hasOwn(RULES, rule)) throw new Error(`has the rule '${rule}', which is unknown. Upgrade seqfw-runtime.`);
    if (stored.format === 2 && rule === "MergedSpans" && stored.labels.some((label) => label.startsWith(begin))) {
      throw new Error(`is an older tagger, which gives no finished entities. ${EXPORT_AGAIN}`);
    }
  }
  return stored;
}
