// The B-scan viewer of the report and of the review page. It drives the markup of viewer.html, and
// `scan` comes from viewer.py. Columns and rows are the panel's, with a pixel's centre at its index.

import { all, byId, clamp } from "edemap/dom.js";
import { paint } from "edemap/overlay.js";
import { showReadout } from "edemap/readout.js";

const MAX_ZOOM = 16;
const AHEAD = [1, -1, 2, -2, 3, -3, 4, -4];

/** Sends "shown" once another B-scan is drawn, and "marked" when the probe has moved. */
export class Viewer extends EventTarget {
  stage = byId("stage");
  canvas = byId("bscan");
  context = this.canvas.getContext("2d", { alpha: false });
  font = `12px ${getComputedStyle(this.stage).fontFamily}`;
  scan = null;
  frames = null;
  frame = null;
  index = 0;
  layer = "labels";
  zoom = 1;
  /** The [column, row] in the middle of the stage, or null to follow the retina. */
  centre = null;
  /** The [column, row] that the readout is about, and whether a cross marks it. */
  probe = null;
  marked = false;
  /** Whether the picture is shown with nothing over it. */
  alone = false;
  /** A canvas filter for the picture. */
  filter = "none";
  /** Draws more on top, given the context and the placement. */
  decorate = null;
  #overlay = document.createElement("canvas");
  #corner = null;
  #loading = false;
  #scheduled = false;

  constructor() {
    super();
    const step = (by) => () => this.show(this.index + by);
    const nudge = (right, down) => (event) => this.#nudge(right, down, event.repeat ? 3 : 1);
    const actions = { previous: step(-1), next: step(1), in: () => this.zoomBy(1.5), out: () => this.zoomBy(1 / 1.5), fit: () => this.fit() };
    this.keys = {
      "+": actions.in, "=": actions.in, "-": actions.out, f: actions.fit, l: () => this.#cycleLines(),
      ArrowLeft: step(-1), ArrowUp: step(-1), ArrowRight: step(1), ArrowDown: step(1), Home: step(-Infinity), End: step(Infinity),
      "Shift+ArrowLeft": nudge(-1, 0), "Shift+ArrowRight": nudge(1, 0), "Shift+ArrowUp": nudge(0, -1), "Shift+ArrowDown": nudge(0, 1),
    };
    for (const button of all("[data-action]")) button.onclick = actions[button.dataset.action];
    byId("slider").oninput = (event) => this.show(event.target.valueAsNumber);
    byId("opacity").oninput = byId("palette").onchange = () => this.repaint();
    byId("lines").onchange = () => this.draw();
    new ResizeObserver(() => this.draw()).observe(this.stage);
    matchMedia("print").addEventListener("change", () => this.draw());
  }

  open(scan, frames, index = scan.start) {
    Object.assign(this, { frames, frame: null, zoom: 1, centre: null, probe: null, marked: false });
    this.describe(scan);
    return this.show(index);
  }

  /** Take a newer description of the same scan. */
  describe(scan) {
    this.scan = scan;
    const count = scan.bscans.length;
    for (const part of all(".many")) part.hidden = count === 1;
    byId("count").textContent = count;
    byId("slider").max = count - 1;
    byId("track").style.setProperty("--count", count);
    for (const side of all("[data-side]")) {
      side.title = scan.sides[side.dataset.side] ?? "";
      side.textContent = side.title.slice(0, 1).toUpperCase();
    }
  }

  /** Go to a B-scan, or draw this one anew. Those asked for while another loads are skipped, except the last. */
  async show(wanted = this.index) {
    this.index = clamp(wanted, 0, this.scan.bscans.length - 1);
    byId("slider").value = this.index;
    if (this.#loading) return;
    this.#loading = true;
    try {
      for (let asked, last; (asked = this.frames.get(this.index)) !== last; last = asked) {
        const { frames } = this;
        const frame = await asked;
        if (frames !== this.frames) continue;
        this.frame = frame;
        this.repaint();
        this.#showPosition();
      }
    } finally {
      this.#loading = false;
    }
    for (const near of AHEAD) if (this.scan.bscans[this.index + near]) this.frames.get(this.index + near).catch(() => {});
  }

  /** Go to a B-scan, and mark the middle of the retina in a column of it. */
  async mark(index, column) {
    const { lines } = await this.frames.get(index);
    column = clamp(Math.round(column), 0, this.scan.columns - 1);
    const row = (lines.ILM[column] + lines.BM[column]) / 2 || (this.scan.band[0] + this.scan.band[1]) / 2;
    this.#follow([column, Math.round(row)]);
    await this.show(index);
  }

  point(probe, marked = false) {
    const redraw = marked || this.marked || this.decorate;
    Object.assign(this, { probe, marked });
    if (probe) {
      const { width, toStage } = this.placement();
      const [left, top] = toStage(probe);
      byId("readout").classList.toggle("aside", left > width - 220 && top < 190);
    }
    if (redraw) this.schedule();
    else showReadout(this);
    this.dispatchEvent(new Event("marked"));
  }

  setLayer(layer) {
    this.layer = layer;
    for (const button of all("[data-layer]")) button.ariaPressed = button.dataset.layer === layer;
    for (const key of all("[data-key]")) key.hidden = !key.dataset.key.split(" ").includes(layer);
    this.repaint();
  }

  get palette() {
    return this.scan.palettes[byId("palette").checked ? "safe" : "papers"];
  }

  /** The names of the lines that are drawn. */
  get lines() {
    return { all: this.scan.boundaries, outer: ["ILM", "BM"], none: [] }[byId("lines").value];
  }

  /** Where the B-scan lies on the stage: CSS pixels per column and row, and its top left corner. */
  placement() {
    const { scan } = this;
    const { clientWidth: width, clientHeight: height } = this.stage;
    const [top, bottom] = scan.band;
    const fit = (rows) => Math.min(width / scan.columns, height / rows / scan.rowHeight);
    const across = fit(bottom - top) * this.zoom;
    const down = across * scan.rowHeight;
    const within = (at, seen, size) => (seen >= size ? size / 2 : clamp(at, seen / 2, size - seen / 2));
    const wanted = this.centre ?? [scan.columns / 2, (top + bottom) / 2];
    const centre = [within(wanted[0], width / across, scan.columns), within(wanted[1], height / down, scan.rows)];
    const [x, y] = [width / 2 - centre[0] * across, height / 2 - centre[1] * down];
    return {
      width, height, across, down, centre, x, y,
      minZoom: fit(scan.rows) / fit(bottom - top),
      toStage: ([column, row]) => [x + (column + 0.5) * across, y + (row + 0.5) * down],
      toScan: ([left, below]) => [(left - x) / across - 0.5, (below - y) / down - 0.5],
    };
  }

  /** Zoom, keeping what is under the stage point `at` where it is. */
  zoomBy(factor, at) {
    const { width, height, across, down, centre, minZoom, toStage } = this.placement();
    at ??= this.marked ? toStage(this.probe) : [width / 2, height / 2];
    const zoom = clamp(this.zoom * factor, minZoom, MAX_ZOOM);
    const pull = 1 - this.zoom / zoom;
    this.centre = [centre[0] + ((at[0] - width / 2) / across) * pull, centre[1] + ((at[1] - height / 2) / down) * pull];
    this.zoom = zoom;
    this.schedule();
  }

  panBy(dx, dy) {
    const { across, down, centre } = this.placement();
    this.centre = [centre[0] - dx / across, centre[1] - dy / down];
    this.schedule();
  }

  fit() {
    Object.assign(this, { zoom: 1, centre: null });
    this.schedule();
  }

  repaint() {
    if (!this.frame) return;
    const look = { layer: this.layer, palette: this.palette, opacity: byId("opacity").valueAsNumber / 100 };
    this.#corner = paint(this.#overlay, this.scan, this.frame, look);
    this.draw();
  }

  /** Draw once before the next screen refresh, however often this is called. */
  schedule() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    requestAnimationFrame(() => {
      this.#scheduled = false;
      this.draw();
    });
  }

  draw() {
    if (!this.frame) return;
    const { canvas, context, scan } = this;
    const place = this.placement();
    const { x, y, across, down } = place;
    const size = { width: Math.round(place.width * devicePixelRatio), height: Math.round(place.height * devicePixelRatio) };
    if (!size.width || !size.height) return;
    if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    Object.assign(context, { fillStyle: "#000", font: this.font }).fillRect(0, 0, place.width, place.height);
    Object.assign(context, { imageSmoothingEnabled: true, filter: this.filter });
    context.drawImage(this.frame.image, x, y, scan.columns * across, scan.rows * down);
    Object.assign(context, { imageSmoothingEnabled: across < 5, filter: "none" });
    if (this.#corner && !this.alone) {
      const { width, height } = this.#overlay;
      context.drawImage(this.#overlay, x + this.#corner[0] * across, y + this.#corner[1] * down, width * across, height * down);
    }
    for (const name of this.alone ? [] : this.lines) this.drawLine(this.frame.lines[name], place, this.palette.lines[name]);
    this.#drawCentre(place);
    if (scan.spacing?.lateral) this.#drawScaleBars(place);
    if (this.marked) this.#drawProbe(place);
    this.decorate?.(context, place);
    this.stage.classList.toggle("zoomed", this.zoom > 1);
    showReadout(this);
  }

  /** The default width is one device pixel, which browsers draw many times faster than any other. */
  drawLine(line, { x, y, across, down }, colour, width = 1 / devicePixelRatio) {
    const { context } = this;
    context.beginPath();
    for (let column = 0; column < line.length; column++) {
      context[Number.isNaN(line[column - 1]) ? "moveTo" : "lineTo"](x + (column + 0.5) * across, y + (line[column] + 0.5) * down);
    }
    Object.assign(context, { strokeStyle: colour, lineWidth: width }).stroke();
  }

  /** Whether a [column, row] is on the mark of the centre. */
  isOnCentre(point) {
    const place = this.placement();
    const [mark, [left, top]] = [this.#centreMark(place), place.toStage(point)];
    return Boolean(mark) && Math.abs(left - mark.left) < 16 && top < mark.top - 4 && top > mark.top - 32;
  }

  #centreMark({ toStage }) {
    const { frame, scan } = this;
    const { center } = scan.bscans[frame.index];
    if (!center) return null;
    const [left, top] = toStage([center.column, frame.lines.ILM[Math.round(center.column)] || scan.band[0] + 30]);
    return { left, top, name: center.method === "scan" ? "centre" : "fovea" };
  }

  #drawCentre(place) {
    const { context } = this;
    const mark = this.#centreMark(place);
    if (!mark) return;
    Object.assign(context, { fillStyle: "#fff", textAlign: "left" });
    context.fill(new Path2D(`M${mark.left},${mark.top - 6} l-5,-9 h10 z`));
    context.fillText(mark.name, mark.left + 9, mark.top - 8);
  }

  #drawScaleBars({ x, height, across, down }) {
    const { context, scan } = this;
    const length = this.zoom > 3 ? 50 : 200;
    const [left, bottom] = [Math.max(x, 0) + 12, height - 12];
    Object.assign(context, { fillStyle: "#fff", textAlign: "left" });
    context.fillRect(left, bottom, (length / scan.spacing.lateral) * across, -2);
    context.fillRect(left, bottom, 2, (-length / scan.spacing.axial) * down);
    context.fillText(`${length} µm`, left + 7, bottom - 8);
  }

  #drawProbe({ toStage, height }) {
    const [left, top] = toStage(this.probe);
    Object.assign(this.context, { strokeStyle: "#ff4df0", lineWidth: 1.5 });
    this.context.stroke(new Path2D(`M${left},0 V${top - 6} m0,12 V${height} M${left - 16},${top} h10 m12,0 h10`));
  }

  #showPosition() {
    const { index } = this.frame;
    const { amounts, flags } = this.scan.bscans[index];
    this.stage.dataset.shown = index;
    byId("number").textContent = index + 1;
    byId("amounts").textContent = amounts;
    Object.assign(byId("flags"), { textContent: flags, hidden: !flags });
    this.dispatchEvent(new Event("shown"));
  }

  #nudge(right, down, speed) {
    const { scan } = this;
    const place = this.placement();
    const [column, row] = (this.probe ?? place.centre).map(Math.round);
    const stride = (scale) => Math.max(Math.round(4 / scale), 1) * speed;
    this.#follow([clamp(column + right * stride(place.across), 0, scan.columns - 1), clamp(row + down * stride(place.down), 0, scan.rows - 1)]);
  }

  #follow(probe) {
    const { width, height, toStage } = this.placement();
    const [left, top] = toStage(probe);
    if (left < 0 || left > width || top < 0 || top > height) this.centre = probe;
    this.point(probe, true);
  }

  #cycleLines() {
    const choice = byId("lines");
    do choice.selectedIndex = (choice.selectedIndex + 1) % choice.length;
    while (choice.selectedOptions[0].hidden);
    this.draw();
  }
}
