// The package in a page or a worker. onnxruntime-web's default build, for WebGPU, cannot read strings.
import * as ort from "onnxruntime-web/wasm";

import { download, open } from "./model.js";

export { highlight } from "./highlight.js";

export function load(source, options) {
  return open(ort, download, source, options);
}
