// Painting a layer of a frame, as palettes.py paints the figure.

const DETECTED = 128;

export const percent = (byte) => byte % DETECTED;

/** The planes that a layer shows, each with the [RGB, cover] of a byte. */
function inks(scan, layer, { colours, scale }) {
  const merged = (cover) => scan.types.map((name) => [name, (byte) => [colours[name], cover(byte)]]);
  switch (layer) {
    case "scan":
      return [];
    case "labels":
      return [["labels", (byte) => [colours[scan.labels[byte]] ?? [0, 0, 0], 1]]];
    case "confidence":
      return merged((byte) => percent(byte) / 100);
    case "detections":
      return merged((byte) => (byte >= DETECTED ? 1 : 0));
    default:
      return [[layer, (byte) => [scale[Math.min(percent(byte), 100)], Math.min(percent(byte) / 100 / scan.fade, 1)]]];
  }
}

/** Paint on `canvas`, cut to what is not empty. Returns the [column, row] of its corner, or null. */
export function paint(canvas, scan, frame, { layer, palette, opacity }) {
  const shown = inks(scan, layer, palette).filter(([name]) => frame.planes[name].width);
  if (!shown.length) return null;
  const boxes = shown.map(([name]) => frame.planes[name]);
  const [left, top] = ["x", "y"].map((axis) => Math.min(...boxes.map((box) => box[axis])));
  const right = Math.max(...boxes.map((box) => box.x + box.width));
  const bottom = Math.max(...boxes.map((box) => box.y + box.height));
  const picture = new ImageData(right - left, bottom - top);
  const { data } = picture;
  for (const [name, ink] of shown) {
    const { x, y, width, height, values } = frame.planes[name];
    const table = Array.from({ length: 256 }, (_, byte) => ink(byte));
    const outlined = name === "labels";
    const [fill, edge] = outlined ? [opacity ** 3, Math.sqrt(opacity)] : [opacity, opacity];
    for (let row = 0, i = 0; row < height; row++) {
      for (let column = 0; column < width; column++, i++) {
        const byte = values[i];
        if (!byte) continue;
        const colour = table[byte][0];
        const inside = outlined && column > 0 && column < width - 1 && values[i - 1] === byte
          && values[i + 1] === byte && values[i - width] === byte && values[i + width] === byte;
        const at = 4 * ((y - top + row) * picture.width + x - left + column);
        const before = data[at + 3];
        const added = 255 * table[byte][1] * (inside ? fill : edge);
        const alpha = Math.max(before, added);
        for (let c = 0; c < 3; c++) data[at + c] = (data[at + c] * before + colour[c] * added) / alpha;
        data[at + 3] = alpha;
      }
    }
  }
  Object.assign(canvas, { width: picture.width, height: picture.height });
  canvas.getContext("2d").putImageData(picture, 0, 0);
  return [left, top];
}
