// The B-scan viewer. `scan` comes from report.py and `packed` from frames.py.

const MAX_ZOOM = 16;
const KEPT_FRAMES = 64;
const DETECTED = 128;
const WHEEL_STEP = 40;

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

const stage = byId("stage");
const canvas = byId("bscan");
const FONT = `12px ${getComputedStyle(stage).fontFamily}`;
const context = canvas.getContext("2d");
const overlay = document.createElement("canvas");

const state = {
  index: scan.start,
  frame: null,
  layer: "labels",
  zoom: 1,
  centre: null, // The [column, row] in the middle of the stage, or null to follow the retina.
  pointer: null,
};

// Unpacking

const frames = new Map();

function frameAt(index) {
  const frame = frames.get(index) ?? unpack(index);
  frames.delete(index);
  frames.set(index, frame);
  if (frames.size > KEPT_FRAMES) frames.delete(frames.keys().next().value);
  return frame;
}

async function unpack(index) {
  const { picture, maps, boxes } = packed[index];
  const image = Object.assign(new Image(), { src: picture });
  const [buffer] = await Promise.all([inflate(maps), image.decode()]);
  const lines = new Float32Array(buffer, 0, 2 * scan.columns);
  const planes = {};
  let offset = lines.byteLength;
  for (const [name, [x, y, width, height]] of Object.entries(boxes)) {
    const values = new Uint8Array(buffer, offset, width * height);
    for (let i = width; i < values.length; i++) values[i] += values[i - width];
    planes[name] = { x, y, width, height, values };
    offset += values.length;
  }
  return { index, image, planes, ilm: lines.subarray(0, scan.columns), rpe: lines.subarray(scan.columns) };
}

function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).arrayBuffer();
}

function valueAt({ x, y, width, height, values }, column, row) {
  const inside = column >= x && column < x + width && row >= y && row < y + height;
  return inside ? values[(row - y) * width + column - x] : 0;
}

// Painting the chosen layer, as palettes.py paints the figure

const palette = () => scan.palettes[byId("palette").checked ? "safe" : "papers"];
const percent = (byte) => byte % DETECTED;

/** The planes that the layer shows, each with the [RGB, cover] of a byte. */
function inks() {
  const { colours, scale } = palette();
  const merged = (cover) => scan.types.map((name) => [name, (byte) => [colours[name], cover(byte)]]);
  switch (state.layer) {
    case "scan":
      return [];
    case "labels":
      return [["labels", (byte) => [colours[scan.labels[byte]] ?? [0, 0, 0], 1]]];
    case "confidence":
      return merged((byte) => percent(byte) / 100);
    case "detections":
      return merged((byte) => (byte >= DETECTED ? 1 : 0));
    default:
      return [[state.layer, (byte) => [scale[Math.min(percent(byte), 100)], Math.min(percent(byte) / 100 / scan.fade, 1)]]];
  }
}

function paintOverlay() {
  const picture = new ImageData(scan.columns, scan.rows);
  const { data } = picture;
  const opacity = byId("opacity").valueAsNumber / 100;
  for (const [name, ink] of inks()) {
    const { x, y, width, height, values } = state.frame.planes[name];
    const table = Array.from({ length: 256 }, (_, byte) => ink(byte));
    for (let row = 0, i = 0; row < height; row++) {
      for (let column = 0; column < width; column++, i++) {
        const byte = values[i];
        if (!byte) continue;
        const [colour, cover] = table[byte];
        const inside = name === "labels" && column > 0 && column < width - 1 && values[i - 1] === byte
          && values[i + 1] === byte && values[i - width] === byte && values[i + width] === byte;
        const strength = name === "labels" ? (inside ? opacity ** 3 : Math.sqrt(opacity)) : opacity;
        const at = 4 * ((y + row) * scan.columns + x + column);
        const before = data[at + 3];
        const added = 255 * cover * strength;
        const alpha = Math.max(before, added);
        for (let c = 0; c < 3; c++) data[at + c] = (data[at + c] * before + colour[c] * added) / alpha;
        data[at + 3] = alpha;
      }
    }
  }
  Object.assign(overlay, { width: scan.columns, height: scan.rows });
  overlay.getContext("2d").putImageData(picture, 0, 0);
}

// Drawing

/** Where the B-scan lies on the stage: CSS pixels per column and row, and its top left corner. */
function placement() {
  const { clientWidth: width, clientHeight: height } = stage;
  const [top, bottom] = scan.band;
  const fit = (rows) => Math.min(width / scan.columns, height / rows / scan.rowHeight);
  const across = fit(bottom - top) * state.zoom;
  const down = across * scan.rowHeight;
  const within = (at, seen, size) => (seen >= size ? size / 2 : clamp(at, seen / 2, size - seen / 2));
  const wanted = state.centre ?? [scan.columns / 2, (top + bottom) / 2];
  const centre = [within(wanted[0], width / across, scan.columns), within(wanted[1], height / down, scan.rows)];
  const minZoom = fit(scan.rows) / fit(bottom - top);
  return { width, height, across, down, centre, minZoom, x: width / 2 - centre[0] * across, y: height / 2 - centre[1] * down };
}

function draw() {
  if (!state.frame) return;
  const place = placement();
  const size = { width: Math.round(place.width * devicePixelRatio), height: Math.round(place.height * devicePixelRatio) };
  if (!size.width || !size.height) return;
  if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  Object.assign(context, { fillStyle: "#000" }).fillRect(0, 0, place.width, place.height);
  const box = [place.x, place.y, scan.columns * place.across, scan.rows * place.down];
  context.imageSmoothingEnabled = true;
  context.drawImage(state.frame.image, ...box);
  context.imageSmoothingEnabled = place.across < 5;
  context.drawImage(overlay, ...box);
  if (byId("lines").checked) [state.frame.ilm, state.frame.rpe].forEach((line) => drawLine(line, place));
  drawCentre(place);
  if (scan.spacing) drawScaleBars(place);
  stage.classList.toggle("zoomed", state.zoom > 1);
  showReadout(place);
}

function drawLine(line, { x, y, across, down }) {
  context.beginPath();
  line.forEach((row, column) => {
    const step = Number.isNaN(line[column - 1]) ? "moveTo" : "lineTo";
    context[step](x + (column + 0.5) * across, y + (row + 0.5) * down);
  });
  Object.assign(context, { strokeStyle: byId("palette").checked ? "#fff" : "#ffc85a", lineWidth: 1.2 }).stroke();
}

function drawCentre({ x, y, across, down }) {
  if (!scan.center || Math.round(scan.center.bscan) !== state.frame.index) return;
  const column = Math.round(scan.center.column) - scan.origin[1];
  const tip = [x + (column + 0.5) * across, y + state.frame.ilm[column] * down - 8];
  Object.assign(context, { fillStyle: "#fff", font: FONT, textAlign: "center" });
  context.fill(new Path2D(`M${tip} l-5,-9 h10 z`));
  context.fillText(scan.center.method === "fovea" ? "fovea" : "centre", tip[0], tip[1] - 14);
}

function drawScaleBars({ x, height, across, down }) {
  const length = state.zoom > 3 ? 50 : 200;
  const [left, bottom] = [Math.max(x, 0) + 12, height - 12];
  Object.assign(context, { fillStyle: "#fff", font: FONT, textAlign: "left" });
  context.fillRect(left, bottom, (length / scan.spacing.lateral) * across, -2);
  context.fillRect(left, bottom, 2, (-length / scan.spacing.axial) * down);
  context.fillText(`${length} µm`, left + 7, bottom - 8);
}

function showReadout({ x, y, across, down }) {
  const { index, planes, ilm, rpe } = state.frame;
  const column = Math.floor((state.pointer?.[0] - x) / across);
  const row = Math.floor((state.pointer?.[1] - y) / down);
  byId("readout").hidden = !(column >= 0 && column < scan.columns && row >= 0 && row < scan.rows);
  if (byId("readout").hidden) return;
  const label = scan.labels[valueAt(planes.labels, column, row)];
  const hasRetina = !Number.isNaN(ilm[column]);
  for (const name of scan.types) {
    const confidence = percent(valueAt(planes[name], column, row)) / 100;
    byId(`readout-${name}`).textContent = hasRetina ? confidence.toFixed(2) : "–";
    byId(`readout-${name}`).parentElement.classList.toggle("labelled", name === label);
  }
  const thickness = Math.round((rpe[column] - ilm[column]) * (scan.spacing?.axial ?? 1));
  byId("readout-thickness").textContent = hasRetina ? `${thickness} ${scan.spacing ? "µm" : "px"}` : "not found";
  byId("readout-index").textContent = `[${index}, ${row + scan.origin[0]}, ${column + scan.origin[1]}]`;
  byId("readout-center").textContent = `--center ${index},${column + scan.origin[1]}`;
}

function repaint() {
  if (!state.frame) return;
  paintOverlay();
  draw();
}

// What the reader can change

let loading = false;

/** Go to a B-scan. Those asked for while another loads are skipped, except the last. */
async function show(wanted) {
  state.index = clamp(wanted, 0, packed.length - 1);
  byId("slider").value = state.index;
  if (loading) return;
  loading = true;
  while (state.frame?.index !== state.index) {
    state.frame = await frameAt(state.index);
    repaint();
    showPosition(state.frame.index);
  }
  loading = false;
  for (const near of [1, -1, 2, -2]) if (packed[state.index + near]) frameAt(state.index + near);
}

function showPosition(index) {
  const { amounts, flags, y } = scan.bscans[index];
  stage.dataset.shown = index;
  byId("number").textContent = index + 1;
  byId("amounts").textContent = amounts;
  Object.assign(byId("flags"), { textContent: flags, hidden: !flags });
  for (const line of all(".position")) line.setAttribute("transform", `translate(0 ${y})`);
}

function setLayer(layer) {
  state.layer = layer;
  for (const button of all("[data-layer]")) button.setAttribute("aria-pressed", button.dataset.layer === layer);
  for (const key of all("[data-key]")) key.hidden = !key.dataset.key.split(" ").includes(layer);
  repaint();
}

/** Zoom, keeping what is under the stage point `at` where it is. */
function zoomBy(factor, at = [stage.clientWidth / 2, stage.clientHeight / 2]) {
  const { width, height, across, down, centre, minZoom } = placement();
  const zoom = clamp(state.zoom * factor, minZoom, MAX_ZOOM);
  const pull = 1 - state.zoom / zoom;
  state.centre = [centre[0] + ((at[0] - width / 2) / across) * pull, centre[1] + ((at[1] - height / 2) / down) * pull];
  state.zoom = zoom;
  draw();
}

function panBy(dx, dy) {
  const { across, down, centre } = placement();
  state.centre = [centre[0] - dx / across, centre[1] - dy / down];
}

function fit() {
  Object.assign(state, { zoom: 1, centre: null });
  draw();
}

const onStage = (event) => [event.offsetX, event.offsetY];
const pressed = new Map();
let wheeled = 0;

canvas.addEventListener("wheel", (event) => {
  const distance = event.deltaY * (event.deltaMode ? WHEEL_STEP : 1);
  if (event.ctrlKey || event.metaKey) {
    zoomBy(Math.exp(-clamp(distance, -30, 30) / 100), onStage(event));
  } else if (packed.length > 1) {
    wheeled += distance;
    if (Math.abs(wheeled) >= WHEEL_STEP) {
      show(state.index + Math.sign(wheeled));
      wheeled = 0;
    }
  } else {
    return;
  }
  event.preventDefault();
}, { passive: false });

canvas.addEventListener("pointerdown", (event) => {
  canvas.setPointerCapture(event.pointerId);
  state.pointer = onStage(event);
  pressed.set(event.pointerId, state.pointer);
  draw();
});

canvas.addEventListener("pointermove", (event) => {
  const [now, before] = [onStage(event), pressed.get(event.pointerId)];
  state.pointer = now;
  if (!before) return state.frame && showReadout(placement());
  pressed.set(event.pointerId, now);
  const other = [...pressed.values()].find((point) => point !== now);
  const reach = (point) => Math.hypot(point[0] - other[0], point[1] - other[1]) || 1;
  if (other) return zoomBy(reach(now) / reach(before), other);
  panBy(now[0] - before[0], now[1] - before[1]);
  draw();
});

for (const type of ["pointerup", "pointercancel"]) canvas.addEventListener(type, (event) => pressed.delete(event.pointerId));
canvas.addEventListener("pointerleave", (event) => {
  if (event.pointerType === "touch") return;
  state.pointer = null;
  draw();
});
canvas.addEventListener("dblclick", (event) => (state.zoom > 1 ? fit() : zoomBy(3, onStage(event))));

const step = (by) => () => show(state.index + by);
const actions = { previous: step(-1), next: step(1), in: () => zoomBy(1.5), out: () => zoomBy(1 / 1.5), fit };
const keys = { "+": actions.in, "=": actions.in, "-": actions.out, f: fit, l: () => byId("lines").click() };
all("[data-layer]").forEach((button, place) => { keys[place] = () => button.click(); });
if (packed.length > 1) {
  Object.assign(keys, { ArrowLeft: step(-1), ArrowUp: step(-1), ArrowRight: step(1), ArrowDown: step(1) });
  Object.assign(keys, { Home: () => show(0), End: () => show(Infinity) });
}

addEventListener("keydown", (event) => {
  const ownsKey = event.target.matches("#opacity") && event.key.length > 1;
  if (ownsKey || event.ctrlKey || event.metaKey || event.altKey || !keys[event.key]) return;
  event.preventDefault();
  keys[event.key]();
});

for (const button of all("[data-action]")) button.onclick = actions[button.dataset.action];
for (const button of all("[data-layer]")) button.onclick = () => setLayer(button.dataset.layer);
for (const button of all("[data-bscan]")) button.onclick = () => show(Number(button.dataset.bscan));
for (const map of all(".front svg")) {
  map.onpointerdown = map.onpointermove = (event) => {
    if (!event.buttons) return;
    const { y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(map.getScreenCTM().inverse());
    const distances = scan.bscans.map((bscan) => Math.abs(bscan.y - y));
    show(distances.indexOf(Math.min(...distances)));
  };
}
byId("slider").oninput = (event) => show(event.target.valueAsNumber);
byId("opacity").oninput = repaint;
byId("lines").onchange = draw;
byId("palette").onchange = repaint;
new ResizeObserver(draw).observe(stage);
matchMedia("print").addEventListener("change", draw);

setLayer(state.layer);
show(scan.start);
