// The package in Node, over onnxruntime-node.
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";

import { download, open } from "./model.js";

export { highlight } from "./highlight.js";

// npm installs a folder as a link, and the app's own packages are not found from the link's far end.
const require = createRequire(import.meta.url);
const paths = [dirname(fileURLToPath(import.meta.url)), dirname(process.argv[1] ?? "."), process.cwd()];
const ort = require(require.resolve("onnxruntime-node", { paths }));

function read(place) {
  if (/^(https?|data|blob):/i.test(place)) return download(place);
  return readFile(/^file:/i.test(place) ? new URL(place) : place);
}

export function load(source, options) {
  // onnxruntime's own count is the machine's, whatever share of it this process may use.
  return open(ort, read, source, { intraOpNumThreads: availableParallelism(), ...options });
}
