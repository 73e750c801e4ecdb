// The rules that make an answer of a model's outputs. seqfw/prediction/answers.py describes each.
import { unitOffsets } from "./text.js";

export const RULES = {
  Output: ({ output, length }, { outputs }) => (length ? outputs[output].slice(0, outputs[length]) : outputs[output]),
  Item: ({ output, index }, { outputs }) => outputs[output].at(index),
  Joined: ({ output }, { outputs }) => outputs[output].join(""),
  ByLabel: ({ output }, { outputs, labels }) => Object.fromEntries(labels.map((label, i) => [label, outputs[output][i]])),
  ScoreOfLabel: ({ scores, label }, { outputs, labels }) => outputs[scores][labels.indexOf(outputs[label])],
  ChosenLabels: ({ output }, { outputs, labels }) => labels.filter((_, i) => outputs[output][i]),
  Excerpt: ({ input, offsets }, { inputs, outputs }) => inputs[input].slice(...outputs[offsets]),

  Spans({ input, offsets, length, values }, { inputs, outputs }) {
    const keys = Object.entries(values);
    return outputs[offsets].slice(0, outputs[length]).map(([start, end], i) => {
      const span = { text: inputs[input].slice(start, end), start, end };
      for (const [key, output] of keys) span[key] = outputs[output][i];
      return span;
    });
  },

  MergedSpans({ input, spans, begin, inside }, { inputs, answer }) {
    const merged = [];
    let open;
    for (const { tag, start, end, score } of answer[spans]) {
      const prefix = [inside, begin].find((prefix) => tag.startsWith(prefix));
      const label = tag.slice(prefix?.length);
      if (prefix === undefined) open = undefined;
      else if (prefix === inside && label === open?.label) Object.assign(open, { end, score: Math.min(score, open.score) });
      else merged.push((open = { text: "", start, end, label, score }));
    }
    return merged.map((span) => ({ ...span, text: inputs[input].slice(span.start, span.end) }));
  },
};

/** Returns the function that answers one input, from its outputs as plain values. */
export function shaper({ form, labels }) {
  const rules = Object.entries(form.keys);
  const placed = new Map(rules.filter(([, rule]) => rule.offsets).map(([, rule]) => [rule.offsets, rule.input]));
  return (inputs, { truncated, unknown_script, ...outputs }) => {
    for (const [name, input] of placed) {
      const toUnits = unitOffsets(inputs[input]);
      const convert = (value) => (Array.isArray(value) ? value.map(convert) : toUnits(value));
      outputs[name] = convert(outputs[name]);
    }
    const answer = rules.length ? {} : outputs;
    for (const [key, rule] of rules) answer[key] = RULES[rule.rule](rule, { inputs, outputs, labels, answer });
    if (truncated) answer.truncated = true;
    if (unknown_script) answer.unknown_script = true;
    return answer;
  };
}

/** Returns the function that gives an answer's text with `[TYPE]` in each entity's place. */
export function redactor({ form }) {
  const view = form.views.find(({ kind }) => kind === "entities");
  if (!view) throw new Error("Only entities can be redacted, and this model finds none.");
  return (inputs, answer) => {
    let [redacted, done] = ["", 0];
    for (const { start, end, label } of [...answer[view.key]].sort((a, b) => a.start - b.start)) {
      redacted += `${inputs[view.input].slice(done, start)}[${label}]`;
      done = Math.max(done, end);
    }
    return redacted + inputs[view.input].slice(done);
  };
}
