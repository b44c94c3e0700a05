// The list of scans, with its filters and the progress. Only the rows in sight are drawn.

import { byId, element, searchable, wordsOf } from "edemap/dom.js";

const ROW = 50;
const whole = new Intl.NumberFormat("en").format;

const FILTERS = {
  todo: (scan) => !scan.done,
  all: () => true,
  doubtful: (scan) => !scan.done && (scan.flagged || scan.sampled),
  sampled: (scan) => scan.sampled,
  accepted: (scan) => scan.done && scan.state === "accepted",
  corrected: (scan) => scan.state === "corrected",
  rejected: (scan) => scan.state === "rejected",
};

export function stateChip({ state, done }) {
  const words = done || state === "unreviewed" ? state : "edited";
  return element("span", { className: `chip ${state === "rejected" ? "bad" : done ? "good" : state === "unreviewed" ? "" : "warn"}` }, words);
}

export class Queue {
  /** The scans that passed the filter when it was set. One that is finished stays, so that the grader can go back. */
  listed = [];
  current = null;
  /** The name of the other grader who has a scan open, by its id. */
  #taken = new Map();

  constructor({ columns, rows, others }, open) {
    this.scans = rows.map((row) => Object.fromEntries(columns.map((name, place) => [name, row[place]])));
    this.byId = new Map(this.scans.map((scan) => [scan.id, scan]));
    this.open = open;
    for (const option of byId("filter").options) option.hidden = option.value === "sampled" && !this.scans.some(FILTERS.sampled);
    if (!this.scans.some(FILTERS.todo)) byId("filter").value = "all";
    byId("filter").onchange = byId("search").oninput = () => this.filter();
    byId("list").onscroll = () => this.draw();
    new ResizeObserver(() => this.draw()).observe(byId("list"));
    this.meet(others);
    this.filter();
  }

  filter() {
    const words = wordsOf(byId("search").value);
    const matches = (scan) => words.every(searchable([scan.title, scan.detail], [scan.reason, scan.state, scan.by], scan.eye));
    this.listed = this.scans.filter(FILTERS[byId("filter").value]).filter((scan) => !words.length || matches(scan));
    byId("list").scrollTop = 0;
    this.draw();
  }

  /** The next scan that is still to do, going round the end, and that nobody else has open if there is one. */
  get next() {
    const place = this.listed.indexOf(this.current);
    const rest = [...this.listed.slice(place + 1), ...this.listed.slice(0, Math.max(place, 0))].filter((scan) => !scan.done && !scan.damaged);
    return rest.find((scan) => !this.#taken.has(scan.id)) ?? rest[0];
  }

  beside(by) {
    const sound = this.listed.filter((scan) => !scan.damaged);
    return sound[sound.indexOf(this.current) + by];
  }

  select(scan) {
    this.current = scan;
    const [list, top] = [byId("list"), this.listed.indexOf(scan) * ROW];
    if (top >= 0 && (top < list.scrollTop || top + 2 * ROW > list.scrollTop + list.clientHeight)) list.scrollTop = top - 2 * ROW;
    this.draw();
  }

  mark(id, { state, done, by }) {
    Object.assign(this.byId.get(id) ?? {}, { state, done, by });
    this.draw();
  }

  /** Take up where the other graders are, and what they have done since we last heard. */
  meet(others) {
    this.#taken = new Map(others.map(({ name, at }) => [at, name]));
    for (const { name, states } of others) {
      for (const [id, [state, done, step]] of Object.entries(states)) {
        const scan = this.byId.get(id);
        if (scan && scan !== this.current && step > (scan.heard ?? 0)) Object.assign(scan, { state, done, by: name, heard: step });
      }
    }
    this.draw();
    return this.#taken.get(this.current?.id);
  }

  draw() {
    const { scrollTop, clientHeight } = byId("list");
    const first = Math.floor(scrollTop / ROW);
    const shown = this.listed.slice(first, first + Math.ceil(clientHeight / ROW) + 2);
    const rows = byId("rows");
    const look = JSON.stringify([shown, this.current?.id, [...this.#taken]]);
    Object.assign(rows.style, { height: `${this.listed.length * ROW}px`, paddingTop: `${first * ROW}px` });
    if (look !== this.look) rows.replaceChildren(...shown.map((scan) => this.#row(scan)));
    this.look = look;
    byId("empty").hidden = this.listed.length > 0;
    const done = this.scans.reduce((count, scan) => count + scan.done, 0);
    Object.assign(byId("progress"), { max: this.scans.length, value: done });
    byId("progress-words").textContent = `${whole(done)} of ${whole(this.scans.length)} reviewed`;
  }

  #row(scan) {
    const other = this.#taken.get(scan.id);
    return element(
      "button",
      { className: "row", ariaCurrent: scan === this.current, title: [scan.title, scan.detail, scan.reason].filter(Boolean).join("\n"), onclick: () => this.open(scan) },
      element("span", {}, element("b", {}, scan.title), other ? element("span", { className: "chip" }, other) : scan.state !== "unreviewed" && stateChip(scan)),
      element("small", { className: scan.flagged && !scan.done ? "flagged" : "" }, scan.reason),
    );
  }
}
