// Answers a long text in overlapping pieces, cut and joined as in seqfw/prediction/pieces.py. It counts code points.
import { countCharacters } from "./text.js";

const PIECE = 16_000;
const MARGIN = 1000;

const rulesOf = (form, kind) => Object.values(form.keys).filter(({ rule }) => rule === kind);

/** The input that may be read in pieces: the answer holds spans of it, and at most a label with its scores. */
export function divisibleInput(form) {
  const [label] = rulesOf(form, "ScoreOfLabel");
  const canJoin = (key) =>
    ["Spans", "MergedSpans"].includes(key.rule) ||
    key === label ||
    (key.rule === "Output" && key.output === label?.label && !key.length) ||
    (key.rule === "ByLabel" && key.output === label?.scores);
  const inputs = new Set(rulesOf(form, "Spans").map(({ input }) => input));
  return inputs.size === 1 && Object.values(form.keys).every(canJoin) ? [...inputs][0] : undefined;
}

export const isLong = (text) => text.length > 2 * PIECE && countCharacters(text) > 2 * PIECE;

/** The outputs that the form reads. `compute` gives those of one input. */
export async function inPieces(form, row, compute) {
  const rules = rulesOf(form, "Spans");
  const [label] = rulesOf(form, "ScoreOfLabel");
  const characters = Array.from(row[rules[0].input]);
  const spans = rules.map(() => []);
  const [votes, outputs] = [[], {}];
  for (const [start, end] of cuts(characters)) {
    const origin = outsideSpans(Math.max(start - MARGIN, 0), spans);
    const found = await compute({ ...row, [rules[0].input]: characters.slice(origin, end + MARGIN).join("") });
    rules.forEach(({ offsets, length, values }, i) => {
      found[offsets].slice(0, found[length]).forEach(([first, last], index) => {
        if (origin + last <= start || end <= origin + first) return;
        keep(spans[i], origin + first, origin + last, Object.values(values).map((name) => found[name][index]));
      });
    });
    if (label) votes.push({ label: found[label.label], scores: found[label.scores], size: end - start });
    outputs.truncated ||= found.truncated;
    outputs.unknown_script ||= found.unknown_script;
  }
  rules.forEach(({ offsets, length, values }, i) => {
    Object.values(values).forEach((name, place) => (outputs[name] = spans[i].map((span) => span.values[place])));
    outputs[offsets] = spans[i].map(({ start, end }) => [start, end]);
    outputs[length] = spans[i].length;
  });
  if (label) [outputs[label.label], outputs[label.scores]] = majority(votes);
  return outputs;
}

// At a space, where there is one.
function* cuts(characters) {
  for (let start = 0, end; start < characters.length; start = end) {
    const isLast = start + PIECE >= characters.length;
    const space = isLast ? -1 : characters.slice(start, start + PIECE).lastIndexOf(" ");
    end = Math.min(start + (space >= PIECE / 2 ? space : PIECE), characters.length);
    yield [start, end];
  }
}

// Moves a piece's start out of any span that is known there, so that the piece sees none cut in two.
function outsideSpans(place, spans) {
  const covering = spans.flatMap((kept) => kept.slice(-2 * MARGIN)).filter(({ start, end }) => start < place && place < end);
  return Math.max(Math.min(place, ...covering.map(({ start }) => start)), place - MARGIN);
}

// A span that overlaps the one before is that span as the next piece sees it, and may see more of.
function keep(kept, start, end, values) {
  const before = kept.at(-1);
  if (before && start < before.end) before.end = Math.max(before.end, end);
  else kept.push({ start, end, values });
}

// The label that most of the text gets, and the mean scores of the pieces that get it.
function majority(votes) {
  const sizes = new Map();
  for (const { label, size } of votes) sizes.set(label, (sizes.get(label) ?? 0) + size);
  const [[winner, total]] = [...sizes].sort((a, b) => b[1] - a[1]);
  const won = votes.filter(({ label }) => label === winner);
  return [winner, won[0].scores.map((_, i) => won.reduce((sum, { scores, size }) => sum + scores[i] * size, 0) / total)];
}
