// A page that is opened from a disk may not fetch files, so this puts all of onnxruntime-web in one script.
import { readFileSync, writeFileSync } from "node:fs";

const read = (name, encoding) => readFileSync(`node_modules/onnxruntime-web/dist/${name}`, encoding);

writeFileSync(
  "runtime.js",
  `${read("ort.wasm.min.js", "utf8")}
ort.env.wasm.numThreads = 1;
ort.env.wasm.wasmPaths = { mjs: "data:text/javascript;base64,${read("ort-wasm-simd-threaded.mjs", "base64")}" };
ort.env.wasm.wasmBinary = Uint8Array.from(atob("${read("ort-wasm-simd-threaded.wasm", "base64")}"), (c) => c.charCodeAt(0));
`,
);
