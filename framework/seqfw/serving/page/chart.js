// A series' past and its forecast. The lines stretch with the page, and the axes' labels keep their size.
import { formatter, make } from "./elements.js";

// Round numbers that enclose the values, and the step between them.
function ticksFor(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const size = Math.max(-low, high) || 1;
  const least = (high - low > 1e-5 * size ? high - low : size / 10) / 5;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
  const [first, last] = [Math.floor(low / step - 0.01), Math.ceil(high / step + 0.01)];
  const from = low >= 0 ? Math.max(first, 0) : first;
  return [Array.from({ length: last - from + 1 }, (_, index) => (from + index) * step), step];
}

// `past` has null for a missing value. `times` names each step, of the past and then of the forecast.
export function chart(past, [forecast, lower, upper], times) {
  const [ticks, step] = ticksFor([...past, ...forecast, ...(lower ?? []), ...(upper ?? [])].filter((value) => value !== null));
  const labels = ticks.map(formatter(Math.max(-ticks[0], ticks.at(-1)), step));
  const last = times.length - 1;
  const x = (index) => (100 * index) / last;
  const y = (value) => (100 * (ticks.at(-1) - value)) / (ticks.at(-1) - ticks[0]);
  const points = (values, first) => values.map((value, index) => (value === null ? null : `${x(first + index)},${y(value)}`));
  const ahead = (values) => points([past.at(-1), ...values], past.length - 1).filter(Boolean);
  // After a gap the line starts anew, and "h0" makes a dot of a lone value.
  const line = (stops) => stops.map((stop, index) => (!stop ? "" : stops[index - 1] ? `L${stop}` : `M${stop}h0`)).join("");
  const lines = make(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    upper ? make("path", { class: "interval", d: line([...ahead(lower), ...ahead(upper).reverse()]) }) : [],
    make("path", { class: "past", d: line(points(past, 0)) }),
    make("path", { class: "forecast", d: line(ahead(forecast)) }),
  );
  const valueAxis = ticks.flatMap((tick, index) => [
    make("line", { x1: 0, x2: "100%", y1: `${y(tick)}%`, y2: `${y(tick)}%` }),
    make("text", { x: -6, y: `${y(tick)}%`, dy: 4, "text-anchor": "end" }, labels[index]),
  ]);
  const timeAxis = [...new Set([0, Math.round(last / 2), last])].flatMap((index) => {
    const [at, side] = [`${x(index)}%`, index === 0 ? "start" : index === last ? "end" : "middle"];
    const parts = times[index].split(" "); // a date above its time
    const texts = parts.map((part, row) => make("text", { x: at, y: "100%", dy: 20 + 14 * row, "text-anchor": side }, part));
    return [make("line", { x1: at, x2: at, y1: 0, y2: "103%" }), ...texts];
  });
  const summary = `The past and the forecast, from ${times[0]} to ${times[last]}, between ${labels[0]} and ${labels.at(-1)}`;
  const figure = make("div", { class: "chart" }, make("svg", { role: "img", "aria-label": summary }, valueAxis, timeAxis, lines));
  figure.style.paddingLeft = `${Math.max(...labels.map((label) => label.length)) + 1.5}ch`;
  figure.style.paddingBottom = `${10 + 14 * times[0].split(" ").length}px`;
  const legend = ["past", "forecast", ...(upper ? ["interval"] : [])].map((name) => make("span", { class: name }, name));
  return [figure, make("p", { class: "legend hint" }, legend)];
}
