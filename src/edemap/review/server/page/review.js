// The review page: one scan at a time, from the queue, through the tools, to the outbox.

import { all, bindKeys, byId } from "edemap/dom.js";
import { Frames } from "edemap/frames.js";
import { bindGestures } from "edemap/gestures.js";
import { bindMaps, drawProfiles } from "edemap/maps.js";
import { Outbox } from "edemap/outbox.js";
import { remark, showPlace, showSaving, showScan, showStops, warn } from "edemap/panel.js";
import { Queue } from "edemap/queue.js";
import { ask } from "edemap/requests.js";
import { Tools } from "edemap/tools.js";
import { Viewer } from "edemap/viewer.js";

/** A B-scan counts as seen once it has stood this long on the screen. */
const SEEN_MS = 250;
const VISIT_MS = 3000;

history.replaceState(null, "", location.pathname + location.hash); // The key has set its cookie.

export const viewer = new Viewer();
/** The scan on the screen: `{ id, data, frames, seen, stops }`. */
let current = null;
/** The id of the scan that is being opened. */
let wanted = null;
/** The scan that is likely to come next, already asked for: `{ id, loading }`. */
let ahead = null;

const waiting = () => outbox.of(current?.id).map(({ body }) => body.gesture);
const tools = new Tools(viewer, send, waiting);
const queue = new Queue(await ask("queue").catch((error) => {
  warn(error.message, "Reload", () => location.reload());
  throw error;
}), open);
const outbox = new Outbox(byId("desk").dataset.identity, { saved, refused, changed: () => showSaving(outbox) });

// Opening a scan

async function load(id) {
  await outbox.settled(id);
  const data = await ask(`scans/${id}`);
  const frames = new Frames(data.viewer, (index) => {
    const given = data.frames[index];
    delete data.frames[index];
    return given ?? ask(`scans/${id}/frames/${index}`);
  });
  await frames.get(data.viewer.start);
  return { id, data, frames, seen: new Set(data.seen), stops: data.stops };
}

/** `index` keeps the view of a scan that is opened again, because someone else has changed it. */
async function open(scan, index) {
  if (!scan) return;
  wanted = scan.id;
  const loading = ahead?.id === scan.id ? ahead.loading.catch(() => load(scan.id)) : load(scan.id);
  ahead = null;
  const loaded = await loading.catch((error) => {
    scan.damaged = error.status >= 422;
    warn(`${scan.title} cannot be opened: ${error.message}`, "Go on", scan.damaged && (() => open(queue.next)));
  });
  if (wanted !== scan.id) return;
  wanted = null;
  if (!loaded) return;
  current = loaded;
  history.replaceState(null, "", `#${scan.id}`);
  document.body.classList.toggle("listing", false);
  byId("title").textContent = scan.title;
  byId("detail").textContent = scan.detail;
  byId("maps").replaceChildren();
  queue.select(scan);
  showStops(current.stops, go);
  const shown = viewer.open(current.data.viewer, current.frames, index);
  tools.reset();
  showAlone(false);
  describe(null);
  await shown;
  byId("stage").dataset.scan = scan.id;
  await visit();
  await loadAhead(current);
}

/** First the next scan, and then this one's B-scans from the middle out, so that stepping never waits. */
async function loadAhead(scan) {
  const { next } = queue;
  if (next && scan === current) {
    ahead = { id: next.id, loading: load(next.id) };
    await ahead.loading.catch(() => {});
  }
  const order = [...scan.data.viewer.bscans.keys()].sort((a, b) => Math.abs(a - viewer.index) - Math.abs(b - viewer.index));
  for (const index of order.slice(0, scan.frames.room)) {
    await outbox.settled(scan.id);
    if (scan !== current || !(await scan.frames.get(index).catch(() => null))) return;
  }
  byId("stage").dataset.loaded = scan.id;
}

function describe(before) {
  const { id, data } = current;
  drawProfiles(data.viewer);
  showScan(data, before, { go, restore: (step) => send({ tool: "restore", step }) });
  showPlace(data, current.seen, viewer.index);
  if (!outbox.of(id).length) queue.mark(id, data.status);
  byId("desk").dataset.revision = data.revision;
  if (data.viewer.bscans.length === 1 || outbox.of(id).length) return;
  ask(`scans/${id}/maps`).then((html) => {
    if (current.data !== data) return;
    const focused = all("#maps svg").indexOf(document.activeElement);
    byId("maps").innerHTML = html; // From a template that escapes all text.
    all("#maps svg")[focused]?.focus();
    viewer.dispatchEvent(new Event("marked"));
  }, () => {});
}

function go(index) {
  viewer.show(index);
}

let dwelling;
function dwell() {
  const [scan, { index }] = [current, viewer.frame];
  showPlace(scan.data, scan.seen, index);
  clearTimeout(dwelling);
  dwelling = setTimeout(() => {
    if (document.hidden || viewer.alone || scan !== current) return;
    showPlace(scan.data, scan.seen.add(index), index);
  }, SEEN_MS);
}
viewer.addEventListener("shown", dwell);

/** Hear where the other graders are, and whether one has changed this scan. */
async function visit() {
  if (!current) return;
  const { id, data } = current;
  const news = await ask(`scans/${id}/visit`, {}).catch(() => null);
  if (!news || current.data !== data) return;
  const other = queue.meet(news.others);
  Object.assign(byId("company"), { hidden: !other, textContent: `${other} has this scan open too` });
  if (news.revision === data.revision || outbox.of(id).length || wanted) return;
  await open(queue.current, viewer.index);
  remark(`${current.data.steps.at(-1)?.by || "someone"} has just changed this scan`);
}
setInterval(() => document.hidden || visit(), VISIT_MS);

// Editing

function send(gesture) {
  if (!current || !viewer.frame || wanted) return false;
  outbox.add(current.id, current.data.revision, [...current.seen.add(viewer.frame.index)], gesture);
  showAlone(false);
  viewer.schedule();
  return true;
}

function saved({ scan, body: { gesture } }, data) {
  if (ahead?.id === scan) ahead = null;
  if (scan !== current?.id) return queue.mark(scan, data.status);
  const before = current.data;
  current.data = data;
  for (const [index, packed] of Object.entries(data.frames)) {
    current.frames.renew(Number(index), packed);
    if (!data.seen.includes(Number(index))) current.seen.delete(Number(index));
  }
  viewer.describe(data.viewer);
  describe(before);
  const changed = Object.keys(data.frames).map(Number);
  const elsewhere = ["undo", "redo"].includes(gesture.tool) && changed.length && !changed.includes(viewer.index);
  viewer.show(elsewhere ? changed[changed.length >> 1] : viewer.index);
  if (gesture.neighbours) remark(`carried to ${changed.length - 1} other B-scan${changed.length === 2 ? "" : "s"}`);
}

function refused({ scan: id, body: { gesture } }, error, dropped) {
  const scan = queue.byId.get(id);
  if (["accept", "reject"].includes(gesture.tool) || error.status === 409) {
    ask(`scans/${id}`).then(({ status }) => queue.mark(id, status), () => {});
  }
  viewer.schedule();
  if (error.status !== 409 && id === current?.id) return remark(error.message);
  const more = dropped > 1 ? ` (${dropped} edits in all)` : "";
  if (id === current?.id && !wanted) {
    warn(`${error.message}${more}`);
    open(scan, viewer.index);
  } else {
    warn(`${scan?.title ?? "A scan"}: ${error.message}${more}`, "Open it", () => open(scan));
  }
}

/** Give the verdict, and go on without waiting for it to be saved. */
function decide(gesture) {
  const scan = queue.current;
  if (!send(gesture)) return;
  const corrected = current.data.status.state === "corrected" || waiting().length > 1;
  queue.mark(scan.id, { state: gesture.tool === "reject" ? "rejected" : corrected ? "corrected" : "accepted", done: true });
  const { next } = queue;
  if (next) open(next);
  else outbox.settled(scan.id).then(() => outbox.trouble || showOutcome("Nothing is left to do in this list"));
}

async function showOutcome(title) {
  const count = (state) => queue.scans.filter((scan) => scan.done && scan.state === state).length;
  byId("outcome-title").textContent = title;
  byId("outcome-counts").textContent = `${byId("progress-words").textContent}: ${["accepted", "corrected", "rejected"].map((state) => `${count(state)} ${state}`).join(", ")}.`;
  byId("outcome-sample").textContent = queue.scans.some((scan) => scan.sampled) ? await ask("sample").catch((error) => error.message) : "";
  byId("outcome").showModal();
}

// Controls

function showAlone(alone) {
  if (alone === viewer.alone) return;
  viewer.alone = byId("hide-labels").ariaPressed = alone;
  viewer.draw();
  if (viewer.frame) dwell();
}

function setContrast() {
  const [brightness, contrast] = ["brightness", "contrast"].map((id) => byId(id).valueAsNumber);
  viewer.filter = brightness || contrast ? `brightness(${2 ** brightness}) contrast(${2 ** contrast})` : "none";
  viewer.schedule();
}

const flip = (button) => button.ariaPressed !== "true";
const clicks = {
  accept: () => decide({ tool: "accept" }),
  reject() {
    byId("note").value = "";
    byId("rejection").showModal();
  },
  undo: () => send({ tool: "undo" }),
  redo: () => send({ tool: "redo" }),
  "bscan-ungradable": () => send({ tool: "ungradable", bscan: viewer.index, marked: flip(byId("bscan-ungradable")) }),
  "scan-ungradable": () => send({ tool: "ungradable", bscan: null, marked: flip(byId("scan-ungradable")) }),
  "previous-scan": () => open(queue.beside(-1)),
  "next-scan": () => open(queue.beside(1)),
  "show-queue": () => document.body.classList.toggle(matchMedia("(max-width: 1150px)").matches ? "listing" : "wide"),
  "show-help": () => byId("help").showModal(),
  "show-outcome": () => showOutcome("Progress"),
  "hide-labels": () => showAlone(!viewer.alone),
  discard() {
    if (!confirm("Throw away the edits that are not saved?")) return;
    outbox.discard();
    viewer.schedule();
  },
};
for (const [id, act] of Object.entries(clicks)) byId(id).onclick = act;
for (const button of all("dialog [data-close]")) button.onclick = () => button.closest("dialog").close();
byId("rejection").onsubmit = (event) => {
  event.preventDefault();
  byId("rejection").close();
  decide({ tool: "reject", note: byId("note").value });
};
byId("brightness").oninput = byId("contrast").oninput = setContrast;
// A control that was clicked hands the keys back to the B-scan.
for (const type of ["pointerup", "change"]) {
  addEventListener(type, ({ target }) => {
    if (target.matches?.(type === "change" ? "select:not(:focus-visible)" : "input[type=range], :is(header, main) button")) setTimeout(() => document.querySelector("dialog[open]") || viewer.canvas.focus());
  });
}

const nudge = (id, by) => () => {
  byId(id).stepUp(by);
  byId(id).oninput();
};
const once = (act) => (event) => event.repeat || act();
const onScan = (act) => (event) => viewer.frame && act(event);
bindKeys(Object.fromEntries(Object.entries({
  ...viewer.keys,
  ...Object.fromEntries(all("[data-press]").map((button) => [button.dataset.press, once(() => button.onclick())])),
  "Ctrl+z": clicks.undo, "Ctrl+y": clicks.redo, "Ctrl+Shift+z": clicks.redo,
  "[": nudge("size", -2), "]": nudge("size", 2),
  ",": nudge("brightness", -1), ".": nudge("brightness", 1), "<": nudge("contrast", -1), ">": nudge("contrast", 1),
  " ": once(() => tools.press()),
  Escape() {
    tools.cancel();
    viewer.point(null);
  },
  n() {
    const choice = byId("neighbours");
    choice.selectedIndex = (choice.selectedIndex + 1) % choice.length;
  },
  w() {
    const places = current.stops.map(([index]) => index);
    go(places[(places.indexOf(viewer.index) + 1) % places.length]);
  },
}).map(([key, act]) => [key, onScan(act)])));

bindGestures(viewer, (point, event) => tools.grab(point, event));
bindMaps(viewer, (index, column, outright) => (outright || tools.tool === "fovea") && tools.setFovea(index, column));
viewer.canvas.oncontextmenu = (event) => event.preventDefault();
addEventListener("beforeunload", (event) => outbox.waiting.length && event.preventDefault());
addEventListener("unhandledrejection", ({ reason }) => reason.status !== undefined && remark(`this B-scan cannot be shown: ${reason.message}`));

open(queue.byId.get(location.hash.slice(1)) ?? queue.next ?? queue.listed[0]);
