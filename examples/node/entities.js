// Finds entities with an exported tagger.
//
//   npm install
//   node entities.js ner.onnx "Ann Lee saw Paris" "乔布斯在加州创办了苹果公司"
import { load } from "seqfw-runtime";

const [path, ...texts] = process.argv.slice(2);
if (!texts.length) {
  console.error("Usage: node entities.js MODEL.onnx TEXT...");
  process.exit(2);
}

const model = await load(path);
for (const [row, { entities }] of (await model.predict(texts)).entries()) {
  for (const { label, start, end, text } of entities) console.log([row, label, start, end, text].join("\t"));
}
