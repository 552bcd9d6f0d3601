// Small charts of one row's value against its column. Text only ever enters as textContent.

const WIDTH = 316;

function showNumber(value) {
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return (value + 0).toLocaleString("en", { maximumSignificantDigits: size < 1e5 ? 5 : Math.ceil(Math.log10(size)) });
}

function shape(name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}

function picture(height, description, shapes) {
  const svg = shape("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": description });
  svg.append(...shapes);
  return svg;
}

const box = (kind, x, y, width, height) => shape("rect", { class: kind, x, y, width, height });

// Centred on x, unless that would run over an edge.
function caption(kind, x, y, text) {
  const half = 3.4 * text.length;
  const anchor = x < half ? "start" : x > WIDTH - half ? "end" : "middle";
  const at = { start: 0, middle: x, end: WIDTH }[anchor];
  return shape("text", { class: kind, x: at, y, "text-anchor": anchor }, text);
}

// Up to four round numbers from one end to the other, on the chart's scale.
function ticks(from, to, log) {
  if (log && to - from < 2) {
    const decades = [0, 1, 2].map((n) => Math.floor(from) + n);
    return decades.flatMap((at) => [at, at + Math.log10(3)]).filter((at) => from <= at && at <= to);
  }
  const power = 10 ** Math.floor(Math.log10((to - from) / 4));
  const even = [1, 2, 5, 10].map((n) => n * power).find((size) => (to - from) / size <= 4);
  const step = log ? Math.ceil(even) : even;
  const first = Math.ceil(from / step);
  return [0, 1, 2, 3].map((n) => (first + n) * step).filter((at) => at <= to);
}

const diamond = (x, y) => shape("path", { class: "expected", d: `M${x} ${y - 5}l5 5l-5 5l-5-5z` });

function histogram({ log, from, to, counts }, { value, usual, expected }) {
  const [top, base, key, margin] = [18, 62, 92, 6];
  const scaled = (number) => (log ? Math.log10(Math.max(number, 0)) : number);
  // A far value would squeeze the bars to nothing, so the axis breaks before it.
  const within = (number) => Math.min(Math.max(scaled(number), 2 * from - to), 2 * to - from);
  const marked = [...usual, value, expected].filter((number) => number !== null);
  const [left, right] = [Math.min(from, ...marked.map(within)), Math.max(to, ...marked.map(within))];
  const x = (at) => margin + ((at - left) / (right - left)) * (WIDTH - 2 * margin);

  const [low, high] = usual.map(within).map(x);
  const step = (x(to) - x(from)) / counts.length;
  const tallest = Math.max(...counts, 1);
  const shapes = [
    box("usual", low - 1, top, high - low + 2, base - top),
    ...counts.map((count, bin) => {
      const height = count && Math.max(1, ((base - top - 4) * count) / tallest);
      return box("others", x(from) + bin * step, base - height, 0.85 * step, height);
    }),
    box("others", 0, base, WIDTH, 1),
    ...ticks(Math.max(left, from - (to - from) / 2), Math.min(right, to + (to - from) / 2), log).flatMap((at) => [
      box("others", x(at) - 0.5, base, 1, 4),
      caption("", x(at), base + 14, showNumber(log ? 10 ** at : at)),
    ]),
    box("usual", 1, key - 9, 14, 10),
    shape("text", { x: 20, y: key }, "usual range"),
  ];
  for (const side of new Set(marked.map((number) => Math.sign(scaled(number) - within(number))))) {
    const at = side > 0 ? WIDTH - 26 : 26;
    if (side) shapes.push(box("gap", at - 5, base - 1, 10, 3), caption("", at, base + 4, "//"));
  }
  const said = [`usual range: ${usual.map(showNumber).join(" to ")}`];
  if (value !== null) {
    const own = x(within(value));
    said.push(`this row: ${showNumber(value)}`);
    shapes.push(
      box("own", own - 1, top, 2, base - top),
      shape("path", { class: "own", d: `M${own - 5} ${top - 2}h10l-5 8z` }),
      caption("own", own, 11, said[1]),
    );
  }
  if (expected !== null) {
    const label = shape("text", { x: 126, y: key }, "what the row suggests");
    shapes.push(diamond(x(within(expected)), base - 6), diamond(116, key - 4), label);
  }
  return picture(96, said.join("; "), shapes);
}

function levelBars({ levels }, { value, count }) {
  const isOwn = ([name, size]) => name === value && size === count;
  const bars = levels.some(isOwn) ? levels : [...levels, [value, count]];
  const [start, longest] = [112, Math.max(...bars.map(([, size]) => size), 1)];
  const shapes = bars.flatMap((bar, place) => {
    const [name, size] = bar;
    const [y, width] = [6 + 17 * place, Math.max(1, (110 * size) / longest)];
    const kind = isOwn(bar) ? "own" : "";
    const short = name.length > 16 ? `${[...name].slice(0, 15).join("")}\u2026` : name;
    const tally = size.toLocaleString("en") + (kind ? " (this row)" : "");
    return [
      shape("text", { class: kind, x: start - 6, y: y + 10, "text-anchor": "end" }, short),
      box(kind || "others", start, y, width, 12),
      shape("text", { class: kind, x: start + width + 5, y: y + 10 }, tally),
    ];
  });
  const description = `Rows with each value: ${bars.map((bar) => bar.join(", ")).join("; ")}`;
  return picture(6 + 17 * bars.length, description, shapes);
}

const chart = (spread, driver) => (spread.levels ? levelBars : histogram)(spread, driver);
