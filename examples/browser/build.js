// A page that is opened from a disk may not fetch files, so this puts seqfw-runtime and onnxruntime-web in one script.
// It gives the globals `seqfw` and `ort`.
import { readFileSync } from "node:fs";

import { buildSync } from "esbuild";

const folder = "./node_modules/onnxruntime-web/dist";
const base64 = (name) => readFileSync(`${folder}/${name}`, "base64");

const contents = `
import * as ort from "onnxruntime-web/wasm";
export * from "seqfw-runtime";

globalThis.ort = ort;
ort.env.wasm.numThreads = 1;
ort.env.wasm.wasmPaths = { mjs: "data:text/javascript;base64,${base64("ort-wasm-simd-threaded.mjs")}" };
const binary = atob("${base64("ort-wasm-simd-threaded.wasm")}");
const bytes = (ort.env.wasm.wasmBinary = new Uint8Array(binary.length));
for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
`;

buildSync({
  stdin: { contents, resolveDir: "." },
  alias: { "onnxruntime-web/wasm": `${folder}/ort.wasm.min.js` }, // the build that is no module
  bundle: true,
  globalName: "seqfw",
  outfile: "runtime.js",
});
