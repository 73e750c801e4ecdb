// Between plain values and onnxruntime's tensors.
import { NUL } from "./file.js";

const NUL_OR_STAND_IN = new RegExp(`[\0${NUL}]`, "gu");

/** The arguments of a Tensor that holds these texts or series. */
export function tensorOf(values, type, { columns }) {
  if (columns.length) return [type, Float32Array.from(values.flat(2)), [values.length, values[0].length, columns.length]];
  if (type === "string") {
    // The file would read a real U+10FFFF as U+FFFD, like any character that it does not know.
    const texts = values.map((text) => text.replace(NUL_OR_STAND_IN, (found) => (found === NUL ? "\uFFFD" : NUL)));
    return [type, texts, [values.length]];
  }
  const rows = values.map((text) => Array.from(text, (character) => character.codePointAt(0)));
  const width = Math.max(1, ...rows.map((row) => row.length));
  const padded = new Int32Array(rows.length * width);
  rows.forEach((row, i) => padded.set(row, i * width));
  return [type, padded, [rows.length, width]];
}

/** A tensor as nested arrays. Where the file has no strings, its numbers are indexes into `strings`. */
export function plain({ type, data, dims }, strings) {
  const convert = strings ? (index) => strings[index] : type === "string" ? String : type === "bool" ? Boolean : Number;
  let at = 0;
  function nested(axis) {
    const items = [];
    for (let i = 0; i < dims[axis]; i++) items.push(axis + 1 < dims.length ? nested(axis + 1) : convert(data[at++]));
    return items;
  }
  return nested(0);
}
