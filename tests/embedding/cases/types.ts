// It is compiled, and not run.
import { type Entity, highlight, load } from "seqfw-runtime";

const model = await load("ner.onnx", { intraOpNumThreads: 1 });
const entities: Entity[] = (await model.predict("Ann saw Paris", { redact: true })).entities;
document.body.append(...highlight("Ann saw Paris", entities));
const labels: string[] = (await model.predict(["a", "b"])).map(({ label }) => label);
const { start }: { start: number } = await model.predict({ question: "Who?", context: "Ann" });
await model.predict([[[1, null]], new Float32Array(3)]);

const plugin = await load<{ keyword: string }>(new Uint8Array());
(await plugin.predict("a late goal")).keyword.toUpperCase();
// @ts-expect-error
(await plugin.predict("a late goal")).label;
// @ts-expect-error
await model.predict(3);
// @ts-expect-error
await model.predict("a", { temperature: "hot" });
