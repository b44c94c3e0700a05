// What lies under the probe, in words.

import { all, byId } from "edemap/dom.js";
import { valueAt } from "edemap/frames.js";
import { percent } from "edemap/overlay.js";

export function showReadout({ scan, frame, probe, marked }) {
  const [column, row] = probe?.map(Math.round) ?? [];
  const inside = frame && column >= 0 && column < scan.columns && row >= 0 && row < scan.rows;
  byId("readout").hidden = !inside;
  if (!inside) return;
  byId("readout").ariaLive = marked ? "polite" : "off";
  const { index, planes, lines, thickness } = frame;
  const length = (rows) => `${Math.round(rows * (scan.spacing?.axial ?? 1))} ${scan.spacing ? "µm" : "px"}`;
  const hasRetina = !Number.isNaN(lines.ILM[column]);
  const label = scan.labels[valueAt(planes.labels, column, row)];
  const heights = {};
  for (let below = 0; below < planes.labels.height; below++) {
    const name = scan.labels[valueAt(planes.labels, column, planes.labels.y + below)];
    heights[name] = (heights[name] ?? 0) + 1;
  }
  for (const line of all("[data-readout]")) {
    const name = line.dataset.readout;
    line.hidden = !scan.types.includes(name);
    line.classList.toggle("labelled", name === label);
    line.classList.toggle("dry", !heights[name]);
    const confidence = planes[name] && hasRetina && (percent(valueAt(planes[name], column, row)) / 100).toFixed(2);
    byId(`readout-${name}`).textContent = confidence || "";
    byId(`height-${name}`).textContent = heights[name] ? length(heights[name]) : "–";
  }
  const measured = !Number.isNaN(thickness[column]);
  byId("readout-thickness").textContent = measured ? length(thickness[column]) : hasRetina ? "cut off" : "not found";

  const under = scan.boundaries.findIndex((name) => lines[name][column] > row);
  const layer = under > 0 && scan.layers[under - 1];
  byId("readout-layer").parentElement.hidden = !(layer && measured);
  if (layer) {
    const [top, bottom] = scan.boundaries.slice(under - 1).map((name) => lines[name][column]);
    byId("readout-layer").previousElementSibling.textContent = layer.replace("_", "+");
    byId("readout-layer").textContent = length(bottom - top);
  }
  byId("readout-index").textContent = `[${index}, ${row + scan.origin[0]}, ${column + scan.origin[1]}]`;
  byId("readout-center").textContent = `--center ${index},${column + scan.origin[1]}`;
}
