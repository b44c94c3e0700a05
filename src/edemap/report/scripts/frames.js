// B-scans and their maps, as frames.py packs them.

const NO_LINE = 0xffff;
const KEPT_PIXELS = 80e6;

/** The frames of one scan, unpacked when first asked for. `source(index)` gives a packed one. */
export class Frames {
  #kept = new Map();

  constructor(scan, source) {
    Object.assign(this, { scan, source, room: Math.max(8, Math.floor(KEPT_PIXELS / scan.rows / scan.columns)) });
  }

  get(index) {
    const frame = this.#kept.get(index) ?? this.#load(index);
    this.#kept.delete(index);
    this.#kept.set(index, frame);
    if (this.#kept.size > this.room) this.#kept.delete(this.#kept.keys().next().value);
    return frame;
  }

  /** Give a B-scan new maps, and keep its picture. */
  renew(index, packed) {
    const old = this.#kept.get(index);
    if (old) this.#kept.set(index, this.#load(index, old, packed));
  }

  async #load(index, old, packed) {
    try {
      packed ??= await this.source(index);
      const [image, maps] = await Promise.all([old?.then(({ image }) => image) ?? decode(packed.picture), unpack(packed, this.scan)]);
      return { index, image, ...maps };
    } catch (error) {
      this.#kept.delete(index);
      throw error;
    }
  }
}

export function valueAt({ x, y, width, height, values }, column, row) {
  const inside = column >= x && column < x + width && row >= y && row < y + height;
  return inside ? values[(row - y) * width + column - x] : 0;
}

const fromBase64 = (text) => Uint8Array.fromBase64?.(text) ?? Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const decode = (picture) => createImageBitmap(new Blob([fromBase64(picture)]));

async function unpack({ maps, boxes }, { boundaries, columns }) {
  const stream = new Blob([fromBase64(maps)]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  const steps = new Uint16Array(buffer, 0, (boundaries.length + 1) * columns);
  for (let i = 1; i < steps.length; i++) steps[i] += steps[i - 1];
  const rows = new Float32Array(steps).map((eighths) => (eighths === NO_LINE ? NaN : eighths / 8));
  const line = (place) => rows.subarray(place * columns, (place + 1) * columns);
  const planes = {};
  let offset = steps.byteLength;
  for (const [name, [x, y, width, height]] of Object.entries(boxes)) {
    const values = new Uint8Array(buffer, offset, width * height);
    for (let i = width; i < values.length; i++) values[i] += values[i - width];
    planes[name] = { x, y, width, height, values };
    offset += values.length;
  }
  const lines = Object.fromEntries(boundaries.map((name, place) => [name, line(place)]));
  return { planes, lines, thickness: line(boundaries.length) };
}
