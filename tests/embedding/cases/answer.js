// Gives each case's answers, or its error's message. A file's cases run at once, as an app's calls may.
import { load } from "seqfw-runtime";

const refusal = (error) => ({ error: error instanceof Error ? error.message : null });

export async function answer(cases, folder) {
  const results = {};
  for (const file of new Set(cases.map(({ file }) => file))) {
    const loading = load(`${folder}/${file}`);
    const calls = cases.filter((one) => one.file === file).map(async ({ name, inputs, settings }) => {
      const answers = loading.then((model) => model.predict(inputs, settings));
      results[name] = await answers.then((answers) => ({ answers }), refusal);
    });
    await Promise.all(calls);
    await loading.then((model) => model.release(), refusal);
  }
  return JSON.stringify(results);
}
