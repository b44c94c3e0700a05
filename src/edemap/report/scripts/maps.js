// The maps seen from the front, and the bars over the slider, tied to the viewer.

import { all, byId, clamp } from "edemap/dom.js";

/**
 * A press on a map, or an arrow key in it, marks that place in the B-scans.
 * `pick(index, column, outright)` hears of each click and of Enter; a right click is outright.
 */
export function bindMaps(viewer, pick) {
  const holder = byId("maps");
  const mapOf = (event) => event.target.closest(".front svg");

  function placeOf(event) {
    const { bscans, columns, span: [left, width] } = viewer.scan;
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(mapOf(event).getScreenCTM().inverse());
    const distances = bscans.map((bscan) => Math.abs(bscan.y - y));
    return [distances.indexOf(Math.min(...distances)), clamp(((x - left) / width) * columns - 0.5, 0, columns - 1)];
  }

  holder.onpointerdown = holder.onpointermove = (event) => {
    if (event.buttons && mapOf(event)) viewer.mark(...placeOf(event));
  };
  holder.onclick = (event) => mapOf(event) && pick?.(...placeOf(event));
  holder.oncontextmenu = (event) => {
    if (!pick || !mapOf(event) || event.pointerType === "") return;
    event.preventDefault();
    pick(...placeOf(event), true);
  };
  holder.onkeydown = (event) => {
    if (!mapOf(event)) return;
    const { bscans, columns } = viewer.scan;
    const column = viewer.probe?.[0] ?? columns / 2;
    const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (move) viewer.mark(clamp(viewer.index + move[1], 0, bscans.length - 1), column + move[0] * Math.ceil(columns / 100));
    else if (event.key === "Enter") pick?.(viewer.index, clamp(column, 0, columns - 1));
    else return;
    event.preventDefault();
  };

  function showPlace() {
    const { scan, frame, probe, marked } = viewer;
    if (!frame) return;
    const [left, width] = scan.span;
    for (const line of all(".position")) {
      line.setAttribute("transform", `translate(0 ${scan.bscans[frame.index].y})`);
      line.lastElementChild.setAttribute("cx", marked ? left + ((probe[0] + 0.5) / scan.columns) * width : -99);
    }
  }
  viewer.addEventListener("shown", showPlace);
  viewer.addEventListener("marked", showPlace);
}

/** Each type's area in each B-scan, on its own scale, over an amber ground where there is a flag. */
export function drawProfiles({ bscans, types }) {
  const svg = byId("profiles");
  const present = types.filter((name) => bscans.some(({ px }) => px[name]));
  const rows = Math.max(present.length, 1);
  const bar = Math.min(0.8, bscans.length / 30);
  const path = (fill, parts) => {
    const node = document.createElementNS(svg.namespaceURI, "path");
    node.setAttribute("d", parts.join(""));
    node.style.fill = fill;
    return node;
  };
  svg.setAttribute("viewBox", `-0.5 0 ${bscans.length} ${rows}`);
  svg.replaceChildren(
    path("var(--flagged)", bscans.map(({ flags }, index) => (flags ? `M${index - 0.5} 0h1V${rows}h-1z` : ""))),
    ...present.map((name, row) => {
      const most = Math.max(...bscans.map(({ px }) => px[name] ?? 0));
      const bars = bscans.map(({ px }, index) => (px[name] ? `M${index - bar / 2} ${row + 1}v${-0.12 - (0.78 * px[name]) / most}h${bar}V${row + 1}z` : ""));
      return path(`var(--${name})`, bars);
    }),
  );
}
