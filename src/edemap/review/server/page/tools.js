// The tools: what a press does with each, and what is drawn meanwhile. gestures.py carries them out.

import { all, byId, clamp } from "edemap/dom.js";
import { valueAt } from "edemap/frames.js";

const MAX_POINTS = 5000;
const RIGHT_BUTTON = 2;
const PEN_ERASER = 32;
/** CSS pixels by which a click may miss a region. */
const REACH = { touch: 12, pen: 5, mouse: 3 };

const HINTS = {
  region: "Click a region to remove it, or a dark pocket to fill it.",
  fill: "Click a dark pocket to fill it, or drag from its middle to its far end.",
  type: "Click a region to give it the chosen type.",
  brush: "Drag to paint inside the retina.",
  eraser: "Drag to erase.",
  line: "Pull a line to where it belongs, or trace along its right course.",
  fovea: "Click the fovea, on the B-scan or a map. With any tool, a right click does it.",
};

export class Tools {
  tool = "region";
  kind = "CME";
  /** The gesture that is being made. */
  #draft = null;
  #keyed = null;
  #penSeen = false;
  #pins = new Map();
  #hovered = null;

  /** `send(gesture)` saves one, and `waiting()` lists those of this scan that are not saved yet. */
  constructor(viewer, send, waiting) {
    Object.assign(this, { viewer, send, waiting });
    viewer.decorate = (context, place) => this.#decorate(context, place);
    for (const button of all("[data-tool]")) button.onclick = () => this.choose({ tool: button.dataset.tool });
    for (const button of all("[data-kind]")) button.onclick = () => this.choose({ kind: button.dataset.kind });
    byId("size").oninput = () => viewer.schedule();
    viewer.addEventListener("marked", () => viewer.probe && this.#keyed?.move(viewer.probe));
    viewer.addEventListener("shown", () => this.#draft?.bscan !== viewer.frame.index && this.cancel());
    this.choose({});
  }

  choose(choice) {
    this.cancel();
    Object.assign(this, choice);
    for (const button of all("[data-tool]")) button.ariaPressed = button.dataset.tool === this.tool;
    for (const button of all("[data-kind]")) button.ariaPressed = button.dataset.kind === this.kind;
    for (const option of all("[data-for]")) option.hidden = !option.dataset.for.split(" ").includes(this.tool);
    byId("hint").textContent = HINTS[this.tool];
    this.viewer.schedule();
  }

  /** Another scan has been opened. */
  reset() {
    this.cancel();
    this.#pins.clear();
    const [choice, layered] = [byId("lines"), this.viewer.scan.layers.length > 0];
    choice.options[0].textContent = layered ? "All lines" : "ILM and BM";
    choice.options[1].hidden = !layered;
    byId("line").replaceChildren(new Option("Nearest line", ""), ...this.viewer.scan.boundaries.map((name) => new Option(name)));
  }

  cancel() {
    this.#draft = this.#keyed = null;
  }

  /** The key that clicks at the probe. With a tool that drags, it starts and then ends the drag. */
  press() {
    const { probe, frame } = this.viewer;
    if (!frame || !probe) return;
    const held = this.#keyed ?? this.grab(probe, { pointerType: "mouse", button: 0 });
    this.#keyed = held?.move && !this.#keyed ? held : null;
    if (!this.#keyed) held?.end();
    this.viewer.point(probe, true);
  }

  /** As bindGestures asks. Once a pen has drawn, fingers only pan and zoom. */
  grab(point, { pointerType, button, buttons }) {
    this.#penSeen ||= pointerType === "pen";
    const erasing = buttons & PEN_ERASER;
    if (this.#penSeen && pointerType === "touch") return null;
    const bscan = this.viewer.frame.index;
    const at = this.#inside(point);
    const onPicture = Math.hypot(point[0] - at[0], point[1] - at[1]) <= 1;
    // The side button of a pen is too easily pressed for that.
    if (button === RIGHT_BUTTON && pointerType === "mouse" && onPicture) return { end: () => this.setFovea(bscan, at[0]), cancel() {} };
    if (button !== 0 && !erasing) return null;
    const tool = erasing ? "eraser" : this.tool;
    if (tool === "region" && this.viewer.isOnCentre(point)) {
      return this.#drag({ tool: "fovea", bscan, points: [at] }, ({ points }) => points.length > 2 && { tool: "fovea", bscan, column: points.at(-1)[0] });
    }
    if (tool === "fill" && onPicture) {
      const wall = ({ points }) => (this.#apart(at, points.at(-1)) > 7 ? points.at(-1) : null);
      return this.#drag({ tool, bscan, points: [at] }, (draft) => ({ tool, bscan, at, wall: wall(draft), kind: this.kind }));
    }
    if (tool === "brush" || tool === "eraser") {
      return this.#drag({ tool: "brush", bscan, points: [at], radius: this.#radius, kind: tool === "brush" ? this.kind : null }, (draft) => draft);
    }
    if (tool === "line") {
      const name = this.#lineAt(at);
      return name && this.#drag({ tool: "line", bscan, name, points: [at] }, (draft) => this.#redrawn(draft));
    }
    if (!onPicture) return null;
    return { end: () => this.send(this.#clicked(bscan, at, REACH[pointerType] ?? 3)), cancel() {} };
  }

  setFovea(bscan, column) {
    this.send({ tool: "fovea", bscan, column });
  }

  get #radius() {
    return byId("size").valueAsNumber;
  }

  get #neighbours() {
    return this.viewer.scan.bscans.length > 1 ? Number(byId("neighbours").value) : 0;
  }

  #inside(point) {
    const { columns, rows } = this.viewer.scan;
    return [columns, rows].map((size, axis) => Math.round(10 * clamp(point[axis], 0, size - 1)) / 10);
  }

  /** In CSS pixels. */
  #apart(one, other) {
    const { across, down } = this.viewer.placement();
    return Math.hypot((one[0] - other[0]) * across, (one[1] - other[1]) * down);
  }

  #clicked(bscan, at, miss) {
    if (this.tool === "fovea") return { tool: "fovea", bscan, column: at[0] };
    const found = this.#labelNear(at, miss);
    if (this.tool === "region" && !found) return { tool: "fill", bscan, at, kind: this.kind };
    return { tool: "relabel", bscan, at: found ?? at, kind: this.tool === "type" ? this.kind : null, neighbours: this.#neighbours };
  }

  /** The labelled pixel that is nearest to a point, within `miss` CSS pixels. */
  #labelNear([column, row], miss) {
    const { across, down } = this.viewer.placement();
    const [wide, tall] = [Math.ceil(miss / across), Math.ceil(miss / down)];
    let [best, least] = [null, miss + Math.hypot(across, down) / 2];
    for (let y = Math.round(row) - tall; y <= row + tall; y++) {
      for (let x = Math.round(column) - wide; x <= column + wide; x++) {
        const distance = Math.hypot((x - column) * across, (y - row) * down);
        if (distance < least && valueAt(this.viewer.frame.planes.labels, x, y)) [best, least] = [[x, y], distance];
      }
    }
    return best;
  }

  #drag(draft, finish) {
    this.#draft = draft;
    const ended = (save) => () => {
      if (this.#draft !== draft) return;
      this.#draft = null;
      const gesture = save && finish(draft);
      if (gesture) this.send(gesture);
      this.viewer.schedule();
    };
    const move = (point) => {
      const [at, last] = [this.#inside(point), draft.points.at(-1)];
      if (Math.hypot(at[0] - last[0], at[1] - last[1]) >= 0.5 && draft.points.length < MAX_POINTS) draft.points.push(at);
    };
    return { move, end: ended(true), cancel: ended(false) };
  }

  /** The chosen line, or else the one that is drawn nearest. Of lines that touch, the outer is meant. */
  #lineAt([column, row]) {
    if (byId("line").value) return byId("line").value;
    const { frame, lines } = this.viewer;
    const rowOf = (line) => {
      for (let away = 0; away < line.length; away++) {
        const found = [line[Math.round(column) - away], line[Math.round(column) + away]].find(Number.isFinite);
        if (found !== undefined) return found;
      }
    };
    const distance = (name) => Math.abs(rowOf(frame.lines[name]) - row) - (["ILM", "BM"].includes(name) ? 0.75 : 0);
    return lines.filter((name) => !Number.isNaN(distance(name))).sort((a, b) => distance(a) - distance(b))[0];
  }

  /** A drag across the line pulls it to one point. A drag along it is its new course. */
  #isPull({ points }) {
    const { across, down } = this.viewer.placement();
    const [first, last] = [points[0], points.at(-1)];
    const wide = Math.abs(last[0] - first[0]) * across;
    return wide < Math.max(Math.abs(last[1] - first[1]) * down, 20);
  }

  #redrawn(draft) {
    const points = this.#isPull(draft) ? draft.points.slice(-1) : draft.points;
    const [low, high] = [Math.min, Math.max].map((pick) => pick(...points.map(([column]) => column)));
    const pins = this.#pinsOf(draft.name).filter(([column]) => column < low - 6 || column > high + 6);
    this.#pins.set(`${draft.bscan} ${draft.name}`, [...pins, points[0], points.at(-1)]);
    return { ...draft, points, pins, neighbours: this.#neighbours };
  }

  /** The grader's earlier points on a line, less those that an undo has taken it away from. */
  #pinsOf(name) {
    const { index, lines } = this.viewer.frame;
    const pins = this.#pins.get(`${index} ${name}`) ?? [];
    return this.waiting().length ? pins : pins.filter(([column, row]) => Math.abs(lines[name][Math.round(column)] - row) < 1.5);
  }

  // Drawing

  #decorate(context, place) {
    const { probe, frame, scan } = this.viewer;
    Object.assign(context, { lineCap: "round", lineJoin: "round" });
    for (const gesture of [...this.waiting(), this.#draft]) if (gesture?.bscan === frame.index) this.#sketch(gesture, context, place);
    const ring = (at, radius) => {
      context.beginPath();
      context.arc(...place.toStage(at), radius, 0, 7);
      Object.assign(context, { strokeStyle: "#fff", lineWidth: 1.2 }).stroke();
    };
    if (this.tool === "line") for (const name of scan.boundaries) for (const pin of this.#pinsOf(name)) ring(pin, 3);
    if (!probe) return;
    this.viewer.canvas.style.cursor = this.tool === "region" && this.viewer.isOnCentre(probe) ? "ew-resize" : "";
    if (["brush", "eraser"].includes(this.tool)) ring(probe, this.#radius * place.across);
    if (["region", "type"].includes(this.tool) && !this.viewer.alone) this.#highlight(context, place);
    const name = this.tool === "line" && (this.#draft?.name ?? this.#lineAt(this.#inside(probe)));
    if (name) {
      this.viewer.drawLine(frame.lines[name], place, this.viewer.palette.lines[name], 2.2);
      const [left, top] = place.toStage(probe);
      Object.assign(context, { fillStyle: "#fff", textAlign: "left" }).fillText(name, left + 12, top - 10);
    }
  }

  #sketch(gesture, context, place) {
    const { tool, kind, radius, name } = gesture;
    let points = gesture.points ?? (gesture.at ? [gesture.at] : []);
    if (tool === "fill") points = [points[0], gesture.wall ?? points.at(-1)];
    if (tool === "fovea") points = [0, this.viewer.scan.rows].map((row) => [gesture.column ?? points.at(-1)[0], row]);
    if (tool === "line" && this.#isPull(gesture)) {
      const line = this.viewer.frame.lines[name];
      const [column, row] = points.at(-1);
      const pull = row - line[Math.round(column)];
      const ease = (away) => (1 + Math.cos(Math.PI * Math.min(Math.abs(away) / (8 + 2.5 * Math.abs(pull)), 1))) / 2;
      points = [...line].map((old, at) => [at, old + pull * ease(at - column)]);
    }
    if (!points.length) return;
    context.beginPath();
    for (const point of [points[0], ...points]) context.lineTo(...place.toStage(point));
    const colour = kind ? `rgb(${this.viewer.palette.colours[kind]} / 50%)`.replaceAll(",", " ") : "#fff8";
    const thin = ["line", "fovea"].includes(tool);
    Object.assign(context, { strokeStyle: thin ? "#fff" : colour, lineWidth: thin ? 2 : radius ? 2 * radius * place.across : 6 }).stroke();
  }

  /** Light up the region that a click would change. */
  #highlight(context, { x, y, across, down }) {
    const plane = this.viewer.frame.planes.labels;
    const at = this.#labelNear(this.viewer.probe, REACH.mouse);
    if (!at) return;
    const seed = (at[1] - plane.y) * plane.width + at[0] - plane.x;
    if (this.#hovered?.plane !== plane || !this.#hovered.mask[seed]) this.#hovered = { plane, ...flood(plane, seed) };
    context.save();
    context.transform(across, 0, 0, down, x + plane.x * across, y + plane.y * down);
    Object.assign(context, { fillStyle: "#ffffff55" }).fill(this.#hovered.path);
    context.restore();
  }
}

/** The region of one label round a pixel, as a mask and as a path of its runs. */
function flood({ values, width, height }, seed) {
  const [mask, path, open] = [new Uint8Array(values.length), new Path2D(), [seed]];
  const joins = (at) => values[at] === values[seed] && !mask[at];
  while (open.length) {
    const at = open.pop();
    if (!joins(at)) continue;
    const row = Math.floor(at / width);
    let [left, right] = [at % width, at % width];
    while (left > 0 && joins(row * width + left - 1)) left--;
    while (right < width - 1 && joins(row * width + right + 1)) right++;
    mask.fill(1, row * width + left, row * width + right + 1);
    path.rect(left, row, right - left + 1, 1);
    for (const next of [row - 1, row + 1].filter((other) => other >= 0 && other < height)) {
      for (let column = Math.max(left - 1, 0); column <= Math.min(right + 1, width - 1); column++) open.push(next * width + column);
    }
  }
  return { mask, path };
}
