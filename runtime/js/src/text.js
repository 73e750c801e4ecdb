// A file counts code points, and a JavaScript string counts UTF-16 units.
const ASTRAL = /[\u{10000}-\u{10FFFF}]/u;

export function countCharacters(text) {
  if (!ASTRAL.test(text)) return text.length;
  let count = 0;
  for (const _ of text) count++;
  return count;
}

/** Returns the function from an offset in code points to one in UTF-16 units. */
export function unitOffsets(text) {
  if (!ASTRAL.test(text)) return (offset) => Math.min(offset, text.length);
  const units = [0];
  for (const character of text) units.push(units.at(-1) + character.length);
  return (offset) => (offset < 0 ? offset : (units[offset] ?? text.length));
}
