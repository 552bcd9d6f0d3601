// Small charts of one row's value against its column. Text only ever enters as textContent.

const WIDTH = 316;
const shortNumber = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });

function showNumber(value) {
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return size >= 1000 ? Math.round(value).toLocaleString("en") : shortNumber.format(value);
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

function histogram({ log, from, to, counts }, { value, usual }) {
  const [top, base, margin] = [18, 62, 6];
  const scaled = (number) => (log ? Math.log10(Math.max(number, 0)) : number);
  // A far value would squeeze the bars to nothing, so the axis breaks before it.
  const within = (number) => Math.min(Math.max(scaled(number), 2 * from - to), 2 * to - from);
  const marked = [...usual, ...(value === null ? [] : [value])].map(within);
  const [left, right] = [Math.min(from, ...marked), Math.max(to, ...marked)];
  const x = (at) => margin + ((at - left) / (right - left)) * (WIDTH - 2 * margin);

  const [low, high, own] = marked.map(x);
  const range = `usual: ${[...new Set(usual.map(showNumber))].join(" to ")}${log ? " (log scale)" : ""}`;
  const step = (x(to) - x(from)) / counts.length;
  const tallest = Math.max(...counts, 1);
  const shapes = [
    box("usual", low - 1, top, high - low + 2, base - top),
    ...counts.map((count, bin) => {
      const height = count && Math.max(1, ((base - top - 4) * count) / tallest);
      return box("others", x(from) + bin * step, base - height, 0.85 * step, height);
    }),
    box("others", 0, base, WIDTH, 1),
    box("", low - 1, base + 1, high - low + 2, 2),
    caption("", (low + high) / 2, base + 15, range),
  ];
  if (value === null) return picture(80, range, shapes);
  if (within(value) !== scaled(value)) {
    const at = own + (scaled(value) > to ? -26 : 26);
    shapes.push(box("gap", at - 5, base - 1, 10, 3), caption("", at, base + 4, "//"));
  }
  const label = `this row: ${showNumber(value)}`;
  shapes.push(
    box("own", own - 1, top, 2, base - top),
    shape("path", { class: "own", d: `M${own - 5} ${top - 2}h10l-5 8z` }),
    caption("own", own, 11, label),
  );
  return picture(80, `${label}; ${range}`, shapes);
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
