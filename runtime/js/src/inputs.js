// Checks inputs and settings, and groups the inputs into batches.
import { countCharacters } from "./text.js";

const MAX_ROWS = 64;
const MAX_CELLS = 16_384; // a batch's padded size, unless it holds one input

export const isRecord = (value) => typeof value === "object" && value !== null && !isList(value);
const isList = (value) => Array.isArray(value) || ArrayBuffer.isView(value);
const kindOf = (value) => (value === null ? "null" : isList(value) ? "an array" : typeof value);
const spelt = (number) => number.toLocaleString("en");

/** One input, by name. An error begins with `place`. */
export function checkInput(item, place, { inputs, max_characters }) {
  const inOrder = inputs.length === 1 ? [item] : item;
  if (!isRecord(item) && !(Array.isArray(inOrder) && inOrder.length === inputs.length)) {
    throw new Error(`${place}: this model needs ${inputs.map(({ name }) => name).join(" and ")}, by name.`);
  }
  const row = {};
  inputs.forEach((input, i) => {
    const { name, columns } = input;
    if (isRecord(item) && !(name in item)) {
      throw new Error(`${place} has no '${name}'. Its keys are: ${Object.keys(item).join(", ")}.`);
    }
    const value = isRecord(item) ? item[name] : inOrder[i];
    const what = `${place}: '${name}'`;
    row[name] = columns.length ? checkSeries(value, what, input) : checkText(value, what, max_characters);
  });
  return row;
}

function checkText(text, what, limit) {
  if (typeof text !== "string") throw new Error(`${what} must be a string, not ${kindOf(text)}.`);
  const size = text.length > limit ? countCharacters(text) : 0;
  if (size > limit) {
    throw new Error(`${what} has ${spelt(size)} characters, past the limit data.max_characters = ${spelt(limit)}.`);
  }
  const offset = text.search(/[\uD800-\uDFFF]/u);
  if (offset >= 0) throw new Error(`${what} holds a lone surrogate at offset ${offset}, which is not text.`);
  return text;
}

function checkSeries(series, what, { columns, steps, gaps }) {
  const rows = isList(series) && Array.from(series, (row) => (isList(row) ? Array.from(row) : [row]));
  const isCell = (cell) => typeof cell === "number" || cell === null;
  if (!rows || !rows.every((row) => row.length === columns.length && row.every(isCell))) {
    throw new Error(`${what} must be rows of numbers, for: ${columns.join(", ")}.`);
  }
  const numbers = rows.map((row) => row.map((cell) => Math.fround(cell ?? NaN)));
  const bad = numbers.findIndex((row) => !row.every((cell) => Number.isFinite(cell) || (gaps && Number.isNaN(cell))));
  if (bad >= 0) throw new Error(`${what} has no finite number in row ${bad + 1}.`);
  if (rows.length < steps) throw new Error(`${what} has ${rows.length} rows, and this model needs ${steps} or more.`);
  if (rows.length && numbers.flat().every(Number.isNaN)) throw new Error(`${what} has every value missing.`);
  return numbers;
}

/** Every setting's value. `types` says which are whole, as JSON does not. */
export function checkSettings(given, { head, settings, ranges }, types) {
  const values = { ...settings };
  for (const [name, value] of Object.entries(given)) {
    if (!Object.hasOwn(settings, name)) {
      const known = Object.keys(settings).join(", ") || "none";
      throw new Error(`This ${head} model has no setting '${name}'. It has ${known}.`);
    }
    if (value === undefined) continue;
    const { minimum, maximum } = ranges[name];
    const whole = types[name] === "int64";
    const fits = whole ? Number.isInteger(value) || typeof value === "bigint" : typeof value === "number";
    if (!fits || !(minimum <= value && value <= maximum && value < 2 ** 63)) {
      const range = maximum < 2 ** 63 ? `from ${spelt(minimum)} to ${spelt(maximum)}` : `from ${spelt(minimum)} up`;
      const found = ["number", "bigint"].includes(typeof value) ? value : kindOf(value);
      throw new Error(`${name} must be a ${whole ? "whole " : ""}number ${range}, not ${found}.`);
    }
    values[name] = value;
  }
  return values;
}

/** The rows' indexes, in batches of like length. A series cannot be padded. */
export function batches(rows, inputs) {
  if (rows.length === 1) return [[0]];
  const sizes = rows.map((row) => inputs.reduce((sum, { name }) => sum + row[name].length, 0));
  const found = [];
  for (const index of [...rows.keys()].sort((a, b) => sizes[a] - sizes[b])) {
    const batch = found.at(-1);
    const hasRoom = batch?.length < MAX_ROWS && (batch.length + 1) * sizes[index] <= MAX_CELLS;
    const fits = ({ name, columns }) => !columns.length || rows[index][name].length === rows[batch[0]][name].length;
    if (hasRoom && inputs.every(fits)) batch.push(index);
    else found.push([index]);
  }
  return found;
}
