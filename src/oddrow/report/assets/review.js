// The list of rows: search, sort, choose and mark. The rows themselves are already in the page.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const body = byId("rows").tBodies[0];
// On a narrow screen the panel moves among the rows, and leaves the page with them for a moment.
const [detail, heading, drivers, chartKey, cells] = ["detail", "chosen", "drivers", "key", "cells"].map(byId);
const narrow = matchMedia("(max-width: 1000px)");
const marks = new Marks(data.key, () => {
  byId("kept").textContent = "This browser does not keep marks: download them before you leave.";
});

function element(name, text) {
  return Object.assign(document.createElement(name), { textContent: text });
}

const rows = [...body.rows].map((line, place) => ({
  line,
  place,
  number: Number(line.dataset.row),
  cells: data.cells[place],
  why: [...line.querySelectorAll(".why p")].map((reason) => reason.textContent),
  buttons: [...line.querySelectorAll("button")],
}));
const inline = Object.assign(document.createElement("tr"), { id: "inline" });
inline.insertCell().colSpan = 6;
let visible = rows;
let chosen = null;
let unfolded = false; // on a narrow screen, whether the panel lies open under the chosen row
let order = { by: "rank", falling: false };

// Searching and sorting

const collator = new Intl.Collator("en", { numeric: true });
const FILTERS = {
  all: () => true,
  flagged: (row) => "group" in row.line.dataset,
  open: (row) => !marks.of(row.number),
  marked: (row) => marks.of(row.number),
};
const SORT_KEYS = {
  rank: (row) => row.place,
  row: (row) => row.number,
  score: (row) => -row.place,
  why: (row) => row.why[0] ?? "",
  verdict: (row) => marks.of(row.number),
};

function sorted(some) {
  const keyOf = SORT_KEYS[order.by] ?? ((row) => data.ranks[order.by]?.[row.place] ?? row.cells[order.by]);
  const sign = order.falling ? -1 : 1;
  const kind = (key) => (key === "" ? 2 : typeof key === "string" ? 1 : 0); // numbers first, gaps last
  return [...some].sort((one, other) => {
    const [a, b] = [keyOf(one), keyOf(other)];
    return kind(a) - kind(b) || sign * (kind(a) ? collator.compare(a, b) : a - b);
  });
}

function refresh() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const show = byId("show").value;
  const passes = FILTERS[show] ?? ((row) => row.line.dataset.group === show);
  const matches = (row) => {
    row.text ??= [row.number, ...row.why, ...row.cells].join("\n").toLowerCase();
    return words.every((word) => row.text.includes(word));
  };
  visible = sorted(rows.filter((row) => passes(row) && matches(row)));
  body.replaceChildren(...visible.map((row) => row.line));
  for (const button of document.querySelectorAll("[data-show]")) {
    button.setAttribute("aria-pressed", button.dataset.show === show);
  }
  const [shown, all] = [visible, rows].map((some) => some.length.toLocaleString("en"));
  byId("count").textContent = shown === all ? `Rows listed: ${all}` : `Rows shown: ${shown} of the ${all} listed`;
  byId("none").hidden = visible.length > 0;
  byId("list").scrollTop = 0;
  choose(visible[0]);
}

function sortBy(by, falling) {
  order = { by, falling };
  byId("sort").value = by;
  const column = data.names[by];
  Object.assign(byId("extra"), { textContent: column ?? "" }).dataset.sort = column === undefined ? "" : by;
  byId("extra").parentNode.hidden = column === undefined;
  for (const row of rows) {
    Object.assign(row.line.querySelector(".extra"), { hidden: column === undefined, textContent: row.cells[by] ?? "" });
  }
  for (const button of document.querySelectorAll("[data-sort]")) {
    button.parentNode.ariaSort = button.dataset.sort !== by ? null : falling ? "descending" : "ascending";
  }
  refresh();
}

// The chosen row

function setCurrent(row, current) {
  row.line.ariaCurrent = current ? "true" : null;
  for (const stop of [row.line, ...row.buttons]) stop.tabIndex = current ? 0 : -1;
}

function choose(row) {
  if (chosen) setCurrent(chosen, false);
  chosen = row;
  detail.hidden = !row;
  if (!row) return;
  setCurrent(row, true);
  heading.textContent = `Row ${row.number.toLocaleString("en")} against the others`;
  drivers.replaceChildren(
    ...row.why.flatMap((text, place) => {
      const driver = data.drivers[row.place][place];
      return [element("p", text), ...(driver ? [chart(data.spreads[driver.column], driver)] : [])];
    }),
  );
  chartKey.hidden = !drivers.querySelector(".usual");
  cells.replaceChildren(
    ...data.names.flatMap((name, place) => [element("dt", name), element("dd", row.cells[place])]),
  );
  (narrow.matches ? inline.cells[0] : byId("beside")).append(detail);
  if (narrow.matches && unfolded) row.line.after(inline);
  else inline.remove();
}

function move(steps) {
  choose(visible[visible.indexOf(chosen) + steps] ?? chosen);
  chosen.line.focus({ preventScroll: true });
  chosen.line.scrollIntoView({ block: "nearest" });
}

// Verdicts

function showMarks() {
  for (const row of rows) {
    for (const button of row.buttons) button.ariaPressed = marks.of(row.number) === button.value;
  }
  const count = rows.filter(FILTERS.marked).length;
  byId("marked").textContent = count;
  byId("download").disabled = !count && !data.earlier;
}

function mark(verdict) {
  marks.set(chosen.number, verdict);
  showMarks();
  byId("said").textContent = `Row ${chosen.number}: ${verdict || "no verdict"}`;
}

function markAndMove(verdict) {
  mark(verdict);
  move(1);
}

// Wiring

const KEYS = {
  a: () => markAndMove("anomaly"),
  n: () => markAndMove("normal"),
  u: () => (mark(""), move(0)),
  j: () => move(1),
  k: () => move(-1),
  "/": () => byId("search").focus(),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !chosen) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Enter" && event.target === byId("search")) move(0);
    return;
  }
  if (event.key === "Enter" && event.target === chosen.line) chosen.line.click();
  const arrow = event.target.closest("[data-row]") && { ArrowDown: "j", ArrowUp: "k" }[event.key];
  const key = arrow || event.key.toLowerCase();
  if (!Object.hasOwn(KEYS, key)) return;
  event.preventDefault();
  if (!(event.repeat && "an".includes(key))) KEYS[key](); // a held key must not judge unread rows
});

for (const row of rows) {
  setCurrent(row, false);
  for (const button of row.buttons) button.ariaLabel = `${button.textContent}, row ${row.number}`;
  row.line.addEventListener("click", ({ target }) => {
    const isVerdict = row.buttons.includes(target);
    if (!isVerdict) unfolded = row !== chosen || !unfolded;
    // Moving an inline panel must not pull the row away from under the pointer.
    const before = row.line.getBoundingClientRect().top;
    choose(row);
    byId("list").scrollTop += row.line.getBoundingClientRect().top - before;
    if (isVerdict) mark(marks.of(row.number) === target.value ? "" : target.value);
  });
}

const startsFalling = (by) => by === "score" || by in data.ranks;
for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const by = button.dataset.sort;
    sortBy(by, by === order.by ? !order.falling : startsFalling(by));
  });
}
for (const button of document.querySelectorAll("[data-show]")) {
  button.addEventListener("click", () => {
    byId("show").value = byId("show").value === button.dataset.show ? "all" : button.dataset.show;
    refresh();
  });
}
const columns = Object.assign(document.createElement("optgroup"), { label: "Columns" });
columns.append(...data.names.map((name, place) => new Option(name, place)));
byId("sort").append(columns);
byId("sort").addEventListener("change", ({ target }) => sortBy(target.value, startsFalling(target.value)));
byId("search").addEventListener("input", refresh);
byId("show").addEventListener("change", refresh);
byId("download").addEventListener("click", () => {
  const lines = rows.filter(FILTERS.marked).map((row) => marks.of(row.number) + data.lines[row.place]);
  saveFile(data.file, [data.header, data.earlier ?? "", ...lines]);
});
narrow.addEventListener("change", () => choose(chosen));
addEventListener("storage", () => {
  marks.load();
  showMarks();
});

showMarks();
sortBy("rank", false);
