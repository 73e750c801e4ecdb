// A file does not say which words it knows, so this asks whether its answer depends on them.
const NONSENSE = "qzxj vqkx fribble snarg ulmo kwyjibo thrup oogle plonth drazzy gwerp yuzzle mivven crabe jolph eskib".split(" ");
const WORD = /[\p{L}\p{M}\p{N}\p{So}]+/gu;
const [ETHIOPIC, RARE_IDEOGRAPHS] = [0x1200, 0x3400];

// The same words, in a script that hardly any model has met. Two texts still share what they shared.
const enciphered = (text) =>
  text.toLowerCase().replace(WORD, (word) =>
    Array.from(word, (letter) => String.fromCodePoint((/\p{Ideo}/u.test(letter) ? RARE_IDEOGRAPHS : ETHIOPIC) + (letter.codePointAt(0) % 71))).join(""),
  );

function isWithin(numbers, others) {
  const margin = (numbers.length > 1 ? 0.05 : 0.001) * Math.max(...others[0].map(Math.abs));
  return numbers.every((number, index) => {
    const column = others.map((row) => row[index]);
    return number >= Math.min(...column) - margin && number <= Math.max(...column) + margin;
  });
}

// `ask` gives the answers to a list of inputs.
export async function knowsNoWord(model, texts, answer, ask) {
  const keys = model.form.views.filter((view) => ["bars", "numbers"].includes(view.kind)).map((view) => view.key);
  const words = [...new Set(Object.values(texts).join(" ").match(WORD))];
  if (!keys.length || !words.length) return false;
  const numbers = (found) => keys.flatMap((key) => (typeof found[key] === "number" ? [found[key]] : Object.values(found[key])));
  const ours = numbers(answer);
  const [foreign] = (await ask([Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, enciphered(text)]))])).map(numbers);
  if (ours.every((number, index) => Math.abs(number - foreign[index]) <= 1e-4 * Math.abs(number))) return true;
  // A model may know a few letters of any word, so nonsense gets a range of answers. For a pair, that is every answer.
  if (model.inputs.length > 1 || words.length > NONSENSE.length) return false;
  const found = (await ask([...NONSENSE, ...words])).map(numbers);
  return [ours, ...found.slice(NONSENSE.length)].every((row) => isWithin(row, found.slice(0, NONSENSE.length)));
}
