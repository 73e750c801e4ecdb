// An exported file, over either of onnxruntime's packages.
import { redactor, shaper } from "./answers.js";
import { prepare } from "./file.js";
import { batches, checkInput, checkSettings, isRecord } from "./inputs.js";
import { divisibleInput, inPieces, isLong } from "./pieces.js";
import { plain, tensorOf } from "./tensors.js";

const FATAL = 4; // onnxruntime's log level. Failures arrive as exceptions

export async function download(url) {
  const response = await fetch(url).catch((cause) => {
    throw new Error(`${url} could not be fetched: ${cause.message}`, { cause });
  });
  return bodyOf(response);
}

async function bodyOf(response) {
  if (!response.ok) throw new Error(`${response.url} could not be fetched: the server's status was ${response.status}.`);
  return new Uint8Array(await response.arrayBuffer());
}

// The caller's bytes are copied, since `prepare` changes them.
async function bytesOf(source) {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength).slice();
  if (source instanceof ArrayBuffer) return new Uint8Array(source).slice();
  if (source instanceof Blob) return new Uint8Array(await source.arrayBuffer());
  if (source instanceof Response) return bodyOf(source);
  throw new Error("load takes a path, a URL, a Response, a Blob or a file's bytes.");
}

/** `read` gives the bytes at a path or a URL. */
export async function open(ort, read, source, options) {
  const isPlace = typeof source === "string" || source instanceof URL;
  const name = isPlace ? String(source).slice(0, 300) : source?.name || source?.url || "The file";
  const bytes = await (isPlace ? read(source) : bytesOf(source));
  let description;
  try {
    description = prepare(bytes);
  } catch (error) {
    throw new Error(`${name} ${error.message}`);
  }
  const session = await ort.InferenceSession.create(bytes, { logSeverityLevel: FATAL, ...options }).catch((cause) => {
    throw new Error(`onnxruntime could not open ${name}: ${cause.message ?? cause}`, { cause });
  });
  if (String(session.inputNames) !== String([...description.inputs.map((i) => i.name), ...Object.keys(description.settings)])) {
    await session.release();
    throw new Error(`${name} is damaged: its metadata does not match its graph.`);
  }
  return modelOf(ort.Tensor, session, description);
}

function modelOf(Tensor, session, description) {
  const { head, form, inputs, labels, strings, settings } = description;
  const types = Object.fromEntries(session.inputMetadata.map(({ name, type }) => [name, type]));
  const shape = shaper(description);
  const divisible = divisibleInput(form);

  // Each row's outputs, as plain values.
  async function compute(rows, values) {
    const feeds = {};
    for (const name in values) feeds[name] = new Tensor(types[name], [values[name]], [1]);
    for (const input of inputs) {
      feeds[input.name] = new Tensor(...tensorOf(rows.map((row) => row[input.name]), types[input.name], input));
    }
    const results = await session.run(feeds).catch((cause) => {
      throw new Error(`onnxruntime could not run this ${head} model: ${cause.message ?? cause}`, { cause });
    });
    const outputs = rows.map(() => ({}));
    for (const name in results) plain(results[name], strings[name]).forEach((value, i) => (outputs[i][name] = value));
    return outputs;
  }

  async function predict(given, options = {}) {
    if (!Array.isArray(given)) return (await predict([given], options))[0];
    if (!isRecord(options)) throw new Error("The settings must be an object, such as { max_length: 64 }.");
    const { redact = false, ...chosen } = options;
    if (typeof redact !== "boolean") throw new Error("redact must be true or false.");
    const redacted = redact && redactor(description);
    const values = checkSettings(chosen, description, types);
    const rows = [];
    for (const item of given) rows.push(checkInput(item, `Input ${rows.length + 1}`, description));

    const answers = new Array(rows.length);
    for (const batch of batches(rows, inputs)) {
      const first = rows[batch[0]]; // a long text is alone in its batch
      const outputs =
        divisible && isLong(first[divisible])
          ? [await inPieces(form, first, async (piece) => (await compute([piece], values))[0])]
          : await compute(batch.map((index) => rows[index]), values);
      batch.forEach((index, i) => {
        const answer = (answers[index] = shape(rows[index], outputs[i]));
        if (redacted) answer.redacted = redacted(rows[index], answer);
      });
    }
    return answers;
  }

  const names = inputs.map(({ name }) => name);
  return { head, inputs: names, labels: [...labels], settings: { ...settings }, predict, release: () => session.release() };
}
