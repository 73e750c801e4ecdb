import { highlight, load } from "seqfw-runtime";
const model = await load("ner.onnx");
const text = "😀 Ann Lee saw Paris.";
const { entities } = await model.predict(text);
document.body.append(...highlight(text, entities));
