// The table of a run. Its data comes from index.py. Only one page of rows is ever drawn.

import { all, byId, element, embedded, searchable, wordsOf } from "edemap/dom.js";

const PAGE = 100;
const THICKNESS_BIN = 50;
const STANDINGS = ["accepted", "corrected", "ok", "doubtful", "ungradable", "rejected", "failed"];
const KINDS = { ok: "", ungradable: "warn", failed: "bad" };

const run = embedded("run");
const scans = embedded("table").map((values) => {
  const scan = Object.fromEntries(run.columns.map((column, i) => [column, values[i]]));
  const flags = scan.status === "ok" && scan.flags ? scan.flags.split(" ") : [];
  // With the centre hidden, an amount that would be 0 is empty instead.
  const pixels = run.types.map((type) => scan[`${type.toLowerCase()}_px`]);
  const hiding = flags.some((flag) => ["center_hidden", "no_retina"].includes(flag));
  scan.centerHidden = !pixels.includes(0) && (hiding || !pixels.some(Boolean));
  scan.flags = flags.map((flag) => run.flags[flag] ?? flag);
  if (scan.device_differs) scan.flags.push("Over 10% from the device");
  if (!STANDINGS.includes(scan.review)) scan.review = scan.corrected ? "corrected" : null;
  scan.unfinished = Boolean(scan.reviewed_by) && !scan.review_done;
  scan.standing = scan.review ?? (scan.flags.length ? "doubtful" : scan.status);
  const names = [scan.file, scan.name, scan.series, scan.patient, scan.visit, scan.date];
  scan.matches = searchable(names, [scan.standing, scan.reviewed_by, scan.reason, ...scan.flags], scan.eye);
  return scan;
});
const graded = scans.filter((scan) => scan.status === "ok");

function amount(scan, type, unit) {
  if (type !== "fluid" || unit === "nl") return scan[`${type.toLowerCase()}_${unit}`];
  const parts = run.fluid.map((each) => amount(scan, each, unit));
  return parts.includes(null) ? null : parts.reduce((a, b) => a + b);
}

const hasEdema = (scan) => scan.review !== "rejected" && run.types.some((type) => amount(scan, type, "px") > 0);
const countWith = (unit) => graded.filter((scan) => run.types.some((type) => amount(scan, type, unit) !== null)).length;

const groups = {
  all: () => true,
  edema: hasEdema,
  none: (scan) => scan.status === "ok" && scan.review !== "rejected" && !scan.centerHidden && !hasEdema(scan),
  doubtful: (scan) => scan.standing === "doubtful",
  reviewed: (scan) => ["accepted", "corrected"].includes(scan.review) && !scan.unfinished,
  rejected: (scan) => scan.review === "rejected",
  ungradable: (scan) => scan.status === "ungradable",
  failed: (scan) => scan.status === "failed",
};

const units = Object.keys(run.units).filter((unit) => unit === "px" || countWith(unit));

// Kept in the history, so that coming back from a report returns to the same rows.
const state = history.state ?? { group: "all", search: "", range: null, sort: null, descending: false, page: 0 };
if (!units.includes(state.unit)) state.unit = units.find((unit) => countWith(unit) > graded.length / 2) ?? "px";

function valueOf(scan, key) {
  if (key === "fluid" || run.types.includes(key)) return amount(scan, key, state.unit);
  if (key === "thickness") return scan.cst_um ?? scan.central_thickness_um;
  return key === "status" ? STANDINGS.indexOf(scan.standing) : scan[key];
}

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const short = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 }).format;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const naturally = new Intl.Collator("en", { numeric: true }).compare;
const unitOf = (key) => (key === "thickness" ? "µm" : run.units[state.unit]);
const written = (value, unit) => `${(value < 10 ? short : whole)(value)} ${unit}`;

// The table

function chosenScans() {
  const words = wordsOf(state.search);
  return scans.filter((scan) => groups[state.group](scan) && words.every(scan.matches));
}

function within({ key, low, high }, scan) {
  const value = valueOf(scan, key);
  return value >= low && value < high;
}

/** Empty values go last, whichever way the order runs. */
function inOrder(one, other) {
  const [a, b] = [valueOf(one, state.sort), valueOf(other, state.sort)];
  if (a === null || b === null) return (a === null) - (b === null);
  return (typeof a === "string" ? naturally(a, b) : a - b) * (state.descending ? -1 : 1);
}

function amountCell(scan, type) {
  const [value, pixels] = [valueOf(scan, type), amount(scan, type, "px")];
  if (value) return element("td", { className: "number" }, written(value, unitOf(type)));
  const words = pixels ? written(pixels, "px") : pixels === 0 ? "none" : scan.centerHidden ? "not ruled out" : "not assessed";
  return element("td", { className: "number muted" }, scan.status === "ok" && words);
}

function row(scan) {
  const folder = scan.name && `./${scan.name.split("/").map(encodeURIComponent).join("/")}`;
  const link = (...children) => element(folder ? "a" : "b", folder ? { href: `${folder}/report.html` } : {}, ...children);
  const chip = (kind, words) => element("span", { className: `chip ${kind}` }, words);
  const { file, review } = scan;
  // The result's name tells apart files of one name, by their folders below the input.
  const renamed = scan.name && !file.startsWith(scan.name) && scan.name;
  const details = [scan.patient, scan.visit, scan.series && `series ${scan.series}`, scan.bscans > 1 && `${scan.bscans} B-scans`, renamed];
  const signed = review && scan.reviewed_by && `by ${scan.reviewed_by}, ${scan.reviewed_at.slice(0, 10)}`;
  const thickness = valueOf(scan, "thickness");
  return element(
    "tr",
    {},
    element("td", {}, folder && link(element("img", { loading: "lazy", src: `${folder}/${run.thumbnail}`, alt: `Report of ${file}` }))),
    element("td", { className: "file" }, link(file), element("div", { className: "muted" }, details.filter(Boolean).join(" · "))),
    element(
      "td",
      { className: "status" },
      review && (scan.unfinished ? chip("warn", `${review}, not yet accepted`) : chip(review === "rejected" ? "bad" : "good", review)),
      scan.standing in KINDS && chip(KINDS[scan.standing], scan.standing),
      ...scan.flags.map((flag) => chip(review ? "" : "warn", flag)),
      scan.simulated && chip("", "simulated"),
      element("div", { className: "muted" }, [signed, scan.reason].filter(Boolean).join(" · ")),
    ),
    element("td", {}, scan.eye),
    element("td", { className: "date" }, scan.date),
    ...["fluid", ...run.types].map((type) => amountCell(scan, type)),
    element("td", { className: "number" }, thickness !== null && written(thickness, "µm")),
  );
}

// The distributions

/** Thickness in even steps; amounts, which span powers of ten, in four steps to each power. */
function binning(key) {
  if (key === "thickness") return { edge: (bin) => bin * THICKNESS_BIN, least: [2, 14] };
  return { edge: (bin) => Number((10 ** (bin / 4)).toPrecision(2)) };
}

function drawHistogram(figure, chosen) {
  const key = figure.dataset.histogram;
  const known = chosen.filter((scan) => scan.review !== "rejected").map((scan) => valueOf(scan, key)).filter((value) => value !== null);
  const values = known.filter((value) => value > 0);
  const note = key === "thickness" ? `${whole(known.length)} measured` : `in ${whole(values.length)} of ${whole(known.length)}`;
  figure.querySelector(".note").textContent = known.length ? `${note} · ${unitOf(key)}` : "not measured";

  const { edge, least } = binning(key);
  const [smallest, largest] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b), values[0]));
  let first = least?.[0] ?? 0;
  while (!least && edge(first + 4) <= smallest) first += 4;
  while (edge(first) > smallest) first -= 2;
  const bins = [];
  for (let bin = first; values.length && (edge(bin) <= largest || bins.length < 12); bin++) {
    const [low, high] = [edge(bin), edge(bin + 1)];
    bins.push({ bin, range: { key, low, high }, count: values.filter((value) => value >= low && value < high).length });
  }
  const tallest = Math.max(...bins.map(({ count }) => count));
  figure.querySelector(".bins").replaceChildren(...bins.map(({ bin, range, count }) => element(
    "button",
    {
      title: `${rangeInWords(range)}: ${whole(count)}`,
      disabled: !count,
      ariaPressed: key === state.range?.key && range.low === state.range.low,
      onclick: () => update({ range }),
    },
    element("i", { style: `height: ${count && Math.max((100 * count) / tallest, 4)}%` }),
    bin % 4 === 0 && element("span", {}, compact(range.low)),
  )));
}

function rangeInWords({ key, low, high }) {
  return `${key === "thickness" ? "Thickness" : key} ${compact(low)} to ${compact(high)} ${unitOf(key)}`;
}

// Putting it together

function update(changes) {
  Object.assign(state, { page: 0 }, changes);
  const chosen = chosenScans();
  const listed = state.range ? chosen.filter((scan) => within(state.range, scan)) : chosen;
  if (state.sort) listed.sort(inOrder);
  const pages = Math.max(Math.ceil(listed.length / PAGE), 1);
  state.page = Math.min(state.page, pages - 1);
  const start = state.page * PAGE;
  const shown = listed.slice(start, start + PAGE);

  byId("rows").replaceChildren(...shown.map(row));
  byId("shown").textContent = shown.length ? `${whole(start + 1)}–${whole(start + shown.length)} of ${whole(listed.length)}` : "No scan matches";
  Object.assign(byId("range"), { hidden: !state.range, textContent: state.range && `${rangeInWords(state.range)} ×` });
  for (const figure of all("[data-histogram]")) drawHistogram(figure, chosen);
  for (const button of all("[data-group]")) button.ariaPressed = button.dataset.group === state.group;
  for (const button of all("[data-sort]")) {
    button.parentElement.ariaSort = button.dataset.sort !== state.sort ? null : state.descending ? "descending" : "ascending";
  }
  for (const button of all("[data-turn]")) {
    const page = state.page + Number(button.dataset.turn);
    button.hidden = pages === 1;
    button.disabled = page < 0 || page >= pages;
    button.onclick = () => {
      update({ page });
      byId("search").scrollIntoView({ block: "nearest" });
    };
  }
  history.replaceState(state, "");
}

for (const button of all("[data-group]")) {
  const count = scans.filter(groups[button.dataset.group]).length;
  button.firstElementChild.textContent = whole(count);
  button.disabled = !count;
  button.hidden = !count && ["reviewed", "rejected"].includes(button.dataset.group);
  button.onclick = () => update({ group: button.dataset.group, range: null });
}
for (const button of all("[data-sort]")) {
  const { sort } = button.dataset;
  const startsAscending = ["file", "eye", "date"].includes(sort);
  button.onclick = () => update({ sort, descending: sort === state.sort ? !state.descending : !startsAscending });
}
byId("unit").append(...units.map((unit) => new Option(run.units[unit], unit, false, unit === state.unit)));
byId("unit").parentElement.hidden = units.length === 1;
byId("unit").onchange = (event) => update({ unit: event.target.value, range: null });
byId("search").value = state.search;
byId("search").oninput = (event) => update({ search: event.target.value });
byId("range").onclick = () => update({ range: null });
byId("models").textContent = [...new Set(graded.map((scan) => `${scan.model} model · `))].join("");
update({ page: state.page });
