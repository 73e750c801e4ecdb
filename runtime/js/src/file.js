// Reads and adjusts a file's protobuf, for what onnxruntime's JavaScript API cannot do.
import { parseDescription } from "./description.js";

// The fields' numbers in onnx.proto.
const MODEL = { producer: 2, graph: 7, metadata: 14 };
const ENTRY = { key: 1, value: 2 };
const GRAPH = { node: 1, initializer: 5, reserved: 3 };
const NODE = { operator: 4, attribute: 5 };
const ATTRIBUTE = { string: 4, strings: 9 };
const TENSOR = { name: 8 };

const VARINT = 0;
const DELIMITED = 2;
const FIXED_SIZES = { 1: 8, 5: 4 };

/** A noncharacter, which an adjusted file reads as NUL. onnxruntime cuts a JavaScript string at a real one. */
export const NUL = "\u{10FFFF}";

const decoder = new TextDecoder();
const decode = (bytes) => decoder.decode(bytes);

/** Each delimited field of a message: its number, where its tag and its value begin, and a view of the value. */
function* fields(message) {
  let at = 0;
  function varint() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      if (at >= message.length) throw new Error("is cut short.");
      value += (message[at] & 127) * scale;
      if (message[at++] < 128) return value;
    }
  }
  while (at < message.length) {
    const tagAt = at;
    const tag = varint();
    const wireType = tag & 7;
    if (wireType === VARINT) {
      varint();
      continue;
    }
    const size = wireType === DELIMITED ? varint() : FIXED_SIZES[wireType];
    if (size === undefined) throw new Error("is damaged, or is not an ONNX file.");
    if (!(at + size <= message.length)) throw new Error("is cut short.");
    if (wireType === DELIMITED) yield { number: tag >> 3, tagAt, valueAt: at, value: message.subarray(at, at + size) };
    at += size;
  }
}

function first(message, ...numbers) {
  for (const field of fields(message)) if (numbers.includes(field.number)) return field;
}

const all = (message, number) => [...fields(message)].filter((field) => field.number === number);
const text = (message, number) => decode(first(message, number)?.value);

/** Returns the file's description, and changes `bytes` in place. An error's message follows the file's name. */
export function prepare(bytes) {
  if (!bytes.length) throw new Error("is empty.");
  // A model begins with the tag of its IR version. A server may send a web page in a missing file's place.
  if (bytes[0] !== 8) throw new Error(`is not an ONNX file: it begins ${JSON.stringify(decode(bytes.subarray(0, 24)))}.`);
  const entry = all(bytes, MODEL.metadata).find(({ value }) => text(value, ENTRY.key) === "seqfw");
  if (!entry && text(bytes, MODEL.producer) === "seqfw") throw new Error("is cut short, or has lost its seqfw metadata.");
  if (!entry) throw new Error("is an ONNX file that `seqfw export` did not write: it has no seqfw metadata.");
  const description = parseDescription(text(entry.value, ENTRY.value));
  for (const { value: graph } of all(bytes, MODEL.graph)) {
    dropDefaults(graph, description.settings);
    allowNul(graph);
  }
  return description;
}

// An input that has an initializer cannot be set from JavaScript, and draws a warning. Under a number that is not
// in use the initializer is skipped, and every call then gives the setting.
function dropDefaults(graph, settings) {
  for (const { tagAt, value } of all(graph, GRAPH.initializer)) {
    if (Object.hasOwn(settings, text(value, TENSOR.name))) graph[tagAt] = (GRAPH.reserved << 3) | DELIMITED;
  }
}

// The file gives NUL and its padding "<pad>" one code, so the padding is respelt as the character `NUL`.
function allowNul(graph) {
  const respelt = [0x84, 0, ...new TextEncoder().encode(NUL)]; // its length, 4, takes two bytes so that nothing moves
  for (const { value: node } of all(graph, GRAPH.node)) {
    if (!["Tokenizer", "LabelEncoder"].includes(text(node, NODE.operator))) continue;
    for (const { value: attribute } of all(node, NODE.attribute)) {
      const string = first(attribute, ATTRIBUTE.string, ATTRIBUTE.strings);
      if (string && decode(string.value) === "<pad>") attribute.set(respelt, string.valueAt - 1);
    }
  }
}
