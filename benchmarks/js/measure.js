// Measures seqfw-runtime in Node. Times are processor times on one thread, and the sides take turns.
//
//   npm install
//   node measure.js size
//   node measure.js overhead CLASSIFIER.onnx
//   node measure.js memory TAGGER.onnx
//   node measure.js minilm MINILM_INT8.onnx XENOVA_FOLDER
//
// The last takes the file of `seqfw import sentence-transformers/all-MiniLM-L6-v2 --int8`, and the folder of
// `hf download Xenova/all-MiniLM-L6-v2 config.json tokenizer.json tokenizer_config.json onnx/model_quantized.onnx`.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { gzipSync } from "node:zlib";

import { load } from "seqfw-runtime";

const ONE_THREAD = { intraOpNumThreads: 1 };
const TEXTS = [
  "I was charged twice",
  "My parcel has not come, and the tracking page shows nothing new",
  "Can I change the address of an order that I placed yesterday evening, or must I cancel it and order again?",
];

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

async function race(sides, calls, rounds = 21) {
  const times = Object.values(sides).map(() => []);
  for (let round = -3; round < rounds; round++) {
    for (const [side, answer] of Object.values(sides).entries()) {
      const before = process.cpuUsage();
      for (let call = 0; call < calls; call++) await answer(TEXTS[call % TEXTS.length]);
      const { user, system } = process.cpuUsage(before);
      if (round >= 0) times[side].push((user + system) / calls);
    }
  }
  Object.keys(sides).forEach((name, side) => console.log(`${name}: ${median(times[side]).toFixed(0)} µs a call`));
  console.log(`ratio: ${median(times[0].map((time, round) => time / times[1][round])).toFixed(2)}`);
}

function printBytes(name, contents) {
  const total = (measure) => contents.reduce((sum, content) => sum + measure(content).length, 0).toLocaleString("en");
  console.log(`${name}: ${total((content) => content)} bytes; ${total(gzipSync)} with gzip`);
}

const SECTIONS = {
  async size() {
    const { buildSync } = await import("esbuild");
    const stdin = { contents: 'export * from "seqfw-runtime"', resolveDir: "." };
    const options = { stdin, bundle: true, minify: true, format: "esm", external: ["onnxruntime-web"], write: false };
    printBytes("seqfw-runtime, minified", [buildSync(options).outputFiles[0].contents]);
  },

  async overhead(path) {
    const { InferenceSession, Tensor } = await import("onnxruntime-node");
    const [model, session] = [await load(path, ONE_THREAD), await InferenceSession.create(path, ONE_THREAD)];
    const bare = (text) => session.run({ text: new Tensor("string", [text], [1]) });
    await race({ "seqfw-runtime": (text) => model.predict([text]), "the bare session": bare }, 300);
  },

  async memory(path) {
    const model = await load(path, ONE_THREAD);
    const text = Array.from("😀 Ann Lee saw Paris, France. ".repeat(40_000)).slice(0, 1e6).join("");
    const { entities } = await model.predict(text);
    const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
    const seconds = ((userCPUTime + systemCPUTime) / 1e6).toFixed(1);
    console.log(`${entities.length} entities in ${seconds} s, with a peak of ${Math.round((maxRSS * 1024) / 1e6)} MB`);
  },

  async minilm(path, folder) {
    const { pipeline } = await import("@huggingface/transformers");
    const options = { dtype: "q8", local_files_only: true, session_options: ONE_THREAD };
    const [model, extract] = [await load(path, ONE_THREAD), await pipeline("feature-extraction", resolve(folder), options)];
    const theirs = (text) => extract(text, { pooling: "mean", normalize: true });
    await race({ "seqfw-runtime": (text) => model.predict([text]), "transformers.js": theirs }, 18);
    const [{ vector }, { data }] = [await model.predict(TEXTS[1]), await theirs(TEXTS[1])];
    console.log(`their vectors' cosine: ${vector.reduce((sum, value, i) => sum + value * data[i], 0).toFixed(4)}`);
    const names = ["config.json", "tokenizer.json", "tokenizer_config.json", "onnx/model_quantized.onnx"];
    printBytes("seqfw's model", [readFileSync(path)]);
    printBytes("Xenova's", names.map((name) => readFileSync(`${folder}/${name}`)));
  },
};

const [section, ...paths] = process.argv.slice(2);
await SECTIONS[section](...paths);
