// Mouse, pen and touch on the B-scan.

import { clamp } from "edemap/dom.js";

const WHEEL_STEP = 40;
const CLICK_SLIP = 7;

/**
 * Point, pan, zoom and step. `grab(point, event)` may take a press for a tool, by returning
 * `{ move(point), end(), cancel() }`. With no `move` it is a click, which a drag turns into a pan.
 * A second finger cancels either, and pinches.
 */
export function bindGestures(viewer, grab) {
  const { canvas } = viewer;
  const onStage = (event) => [event.offsetX, event.offsetY];
  const inScan = (event) => viewer.placement().toScan(onStage(event));
  const pressed = new Map();
  let held = null;
  let wheeled = 0;

  canvas.addEventListener("wheel", (event) => {
    if (!viewer.frame) return;
    const distance = event.deltaY * (event.deltaMode ? WHEEL_STEP : 1);
    if (event.ctrlKey || event.metaKey || (grab && viewer.scan.bscans.length === 1)) {
      viewer.zoomBy(Math.exp(-clamp(distance, -30, 30) / 100), onStage(event));
    } else if (viewer.scan.bscans.length > 1) {
      wheeled += distance;
      if (Math.abs(wheeled) >= WHEEL_STEP && !held) {
        viewer.show(viewer.index + Math.sign(wheeled));
        wheeled = 0;
      }
    } else {
      return;
    }
    event.preventDefault();
  }, { passive: false });

  canvas.addEventListener("pointerdown", (event) => {
    // A palm rests on the screen while a pen draws.
    if (!viewer.frame || (held?.by === "pen" && event.pointerType === "touch")) return;
    if (event.pointerType === "pen") pressed.clear();
    canvas.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, onStage(event));
    held?.cancel();
    held = pressed.size === 1 ? grab?.(inScan(event), event) : null;
    if (held) Object.assign(held, { by: event.pointerType, from: onStage(event) });
    viewer.point(inScan(event), event.pointerType === "touch" && !grab);
  });

  canvas.addEventListener("pointermove", (event) => {
    const [now, before] = [onStage(event), pressed.get(event.pointerId)];
    if (!viewer.frame || (pressed.size && !before)) return;
    if (before) pressed.set(event.pointerId, now);
    const other = before && [...pressed.values()].find((point) => point !== now);
    if (other) {
      const reach = (point) => Math.hypot(point[0] - other[0], point[1] - other[1]) || 1;
      viewer.panBy((now[0] - before[0]) / 2, (now[1] - before[1]) / 2);
      return viewer.zoomBy(reach(now) / reach(before), now.map((at, axis) => (at + other[axis]) / 2));
    }
    if (held && !held.move && Math.hypot(now[0] - held.from[0], now[1] - held.from[1]) > CLICK_SLIP) held = null;
    if (held?.move) {
      const moves = event.getCoalescedEvents?.() ?? [];
      for (const move of moves.length ? moves : [event]) held.move(inScan(move));
    } else if (before && !held) {
      viewer.panBy(now[0] - before[0], now[1] - before[1]);
    }
    viewer.point(inScan(event), event.pointerType === "touch" && !grab);
  });

  for (const [type, ending] of [["pointerup", "end"], ["pointercancel", "cancel"]]) {
    canvas.addEventListener(type, (event) => {
      if (!pressed.delete(event.pointerId)) return;
      held?.[ending]();
      held = null;
    });
  }
  canvas.addEventListener("pointerleave", (event) => {
    if (event.pointerType !== "touch" && !viewer.marked) viewer.point(null);
  });
  if (!grab) canvas.addEventListener("dblclick", (event) => (viewer.zoom > 1 ? viewer.fit() : viewer.zoomBy(3, onStage(event))));
}
