// Finds entities with an exported tagger.
//
//   npm install
//   node entities.js ner.onnx "Ann Lee saw Paris" "乔布斯在加州创办了苹果公司"
import { InferenceSession, Tensor } from "onnxruntime-node";

const [path, ...texts] = process.argv.slice(2);
if (!texts.length) {
  console.error("Usage: node entities.js MODEL.onnx TEXT...");
  process.exit(2);
}

const session = await InferenceSession.create(path);
const { tags, offsets, length } = await session.run({ text: new Tensor("string", texts, [texts.length]) });

texts.forEach((text, row) => {
  const entities = [];
  let inside;
  for (let token = 0; token < length.data[row]; token++) {
    const at = row * tags.dims[1] + token;
    const [tag, start, end] = [tags.data[at], Number(offsets.data[2 * at]), Number(offsets.data[2 * at + 1])];
    if (tag === `I-${inside}`) entities.at(-1).end = end;
    else if (tag !== "O") entities.push({ label: tag.slice(2), start, end });
    inside = tag.slice(2);
  }
  // Offsets count code points, and a string's own indexes count UTF-16 units.
  const characters = Array.from(text);
  for (const { label, start, end } of entities) {
    console.log([row, label, start, end, characters.slice(start, end).join("")].join("\t"));
  }
});
