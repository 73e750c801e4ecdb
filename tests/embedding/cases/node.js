import { readFileSync } from "node:fs";

import { answer } from "./answer.js";

const folder = process.argv[2];
console.log(await answer(JSON.parse(readFileSync(`${folder}/cases.json`)), folder));
