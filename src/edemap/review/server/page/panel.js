// What stands beside the B-scan: the numbers, the B-scans that matter, and the history.

import { all, byId, element } from "edemap/dom.js";
import { stateChip } from "edemap/queue.js";

const SHOWN_STEPS = 300;
const when = new Intl.DateTimeFormat(undefined, { dateStyle: "short", timeStyle: "short" });
const signed = ({ by, at }) => [by, at && when.format(new Date(at))].filter(Boolean).join(", ");

/** `before` is what was shown of the same scan, if anything. Numbers that have changed light up. */
export function showScan(data, before, { go, restore }) {
  const { status, steps, back } = data;
  byId("headline").textContent = data.headline;
  byId("state").replaceChildren(stateChip(status), element("small", {}, status.done ? [signed(status), status.note].filter(Boolean).join(": ") : status.by && "not yet accepted"));
  byId("numbers").replaceChildren(...data.numbers.map(([name, value, detail, present], place) => element(
    "div",
    { className: `${present ? "" : "absent"} ${before && before.numbers[place]?.[1] !== value ? "changed" : ""}`, title: detail },
    element("dt", {}, name.length === 3 && element("i", { className: `swatch ${name}` }), name.replace("Central subfield thickness", "CST")),
    element("dd", {}, value),
  )));
  const unmeasured = data.numbers.filter(([, value]) => value === "Not measured").map(([, , detail]) => `${detail}.`);
  byId("notes").replaceChildren(
    ...data.flags.map(([words, where, index]) => element("button", { className: "chip warn", onclick: () => go(index) }, `${words} ${where}`)),
    ...[...new Set(unmeasured), ...data.notes].map((note) => element("p", { className: "muted" }, note)),
  );
  byId("undo").disabled = back.undo === null;
  byId("redo").disabled = back.redo === null;
  byId("scan-ungradable").ariaPressed = data.ungradable.scan;

  const model = { number: 0, action: "the model’s result", bscans: [] };
  byId("step-count").textContent = steps.length;
  byId("steps").replaceChildren(...[...steps.slice(-SHOWN_STEPS).reverse(), model].map((step) => {
    const where = data.viewer.bscans.length > 1 && step.bscans.length > 0 && `B-scan${step.bscans.length > 1 ? "s" : ""} ${step.bscans.map((index) => index + 1).join(", ")}`;
    return element(
      "li",
      { value: step.number },
      element("span", {}, [step.action, step.note].filter(Boolean).join(": "), element("small", {}, [where, signed(step)].filter(Boolean).join(" · "))),
      step.number < steps.length && element("button", { onclick: () => restore(step.number), ariaLabel: `Restore step ${step.number}` }, "Restore"),
    );
  }));
}

export function showStops(stops, go) {
  byId("stops").replaceChildren(...stops.map(([index, reason]) => {
    const button = element("button", { onclick: () => go(index), title: reason }, element("b", {}, `${index + 1}`), ` ${reason}`);
    button.dataset.stop = index;
    return button;
  }));
}

/** Which B-scans were seen, and what the buttons do to the one that is shown. */
export function showPlace(data, seen, index) {
  const count = data.viewer.bscans.length;
  for (const button of all("[data-stop]")) {
    button.ariaPressed = Number(button.dataset.stop) === index;
    button.classList.toggle("seen", seen.has(Number(button.dataset.stop)));
  }
  byId("bscan-ungradable").ariaPressed = data.ungradable.bscans.includes(index);
  byId("unkept").hidden = !data.blank.includes(index);
  if (byId("seen").dataset.look === `${count} ${[...seen]}`) return;
  byId("seen").dataset.look = `${count} ${[...seen]}`;
  byId("seen").setAttribute("viewBox", `0 0 ${count} 1`);
  byId("seen").firstElementChild.setAttribute("d", [...seen].map((at) => `M${at} 0h1v1h-1z`).join(""));
  byId("seen-words").textContent = `${seen.size} of ${count} seen`;
}

let fading;

/** A passing remark over the B-scan. */
export function remark(words) {
  Object.assign(byId("remark"), { textContent: sentence(words), hidden: false });
  clearTimeout(fading);
  fading = setTimeout(() => { byId("remark").hidden = true; }, 4000);
}

/** A message that stays until it is dismissed, with a button for what may be done about it. */
export function warn(words, label, act) {
  byId("warning").hidden = false;
  byId("warning-words").textContent = sentence(words);
  Object.assign(byId("warning-act"), { hidden: !act, textContent: label ?? "" });
  byId("warning-close").onclick = () => { byId("warning").hidden = true; };
  byId("warning-act").onclick = () => {
    byId("warning").hidden = true;
    act();
  };
}

export function showSaving({ waiting: { length }, trouble }) {
  Object.assign(byId("saved"), { textContent: trouble ? "Not saved" : length ? "Saving…" : "Saved", className: `chip ${trouble ? "bad" : length ? "" : "good"}` });
  byId("trouble").hidden = !trouble;
  if (!trouble) return;
  const [count, they] = length > 1 ? [`${length} edits are`, "They are"] : ["1 edit is", "It is"];
  byId("trouble-words").textContent = `${count} not saved: ${trouble}. ${they} kept in this browser, and will be saved as soon as that is possible.`;
}

const sentence = (words) => `${words[0].toUpperCase()}${words.slice(1)}${words.endsWith(".") ? "" : "."}`;
