// Asks an exported generator a question.
//
//   npm install
//   node chat.js chat.onnx "What is the capital of France?"
import { load } from "seqfw-runtime";

const [path, question] = process.argv.slice(2);
if (question === undefined) {
  console.error("Usage: node chat.js MODEL.onnx QUESTION");
  process.exit(2);
}

const model = await load(path);
const { text } = await model.predict(question, { max_length: 64 });
console.log(text);
