// Asks an exported generator a question.
//
//   npm install
//   node chat.js chat.onnx "What is the capital of France?"
import { InferenceSession, Tensor } from "onnxruntime-node";

const [path, question] = process.argv.slice(2);
if (question === undefined) {
  console.error("Usage: node chat.js MODEL.onnx QUESTION");
  process.exit(2);
}

// At a lower level, it would warn of each optional input.
const session = await InferenceSession.create(path, { logSeverityLevel: 3 });
// Node's onnxruntime ignores optional inputs, so choose them at import: --set head.max_length=64
const { pieces } = await session.run({ text: new Tensor("string", [question], [1]) });
console.log(pieces.data.join(""));
