// A page that is opened from a disk may not fetch files, so this puts seqfw-runtime and onnxruntime-web in one script.
import { readFileSync } from "node:fs";

import { buildSync } from "esbuild";

const folder = "./node_modules/onnxruntime-web/dist";
const base64 = (name) => readFileSync(`${folder}/${name}`, "base64");

const contents = `
import { env } from "onnxruntime-web/wasm";
export * from "seqfw-runtime";

env.wasm.numThreads = 1;
env.wasm.wasmPaths = { mjs: "data:text/javascript;base64,${base64("ort-wasm-simd-threaded.mjs")}" };
env.wasm.wasmBinary = Uint8Array.from(atob("${base64("ort-wasm-simd-threaded.wasm")}"), (c) => c.charCodeAt(0));
`;

buildSync({
  stdin: { contents, resolveDir: "." },
  alias: { "onnxruntime-web/wasm": `${folder}/ort.wasm.min.js` }, // the build that is no module
  bundle: true,
  globalName: "seqfw",
  outfile: "runtime.js",
});
