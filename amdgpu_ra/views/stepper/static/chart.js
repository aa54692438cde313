// Paints live ranges over registers. From the top: blocks, shelves, registers, pressure.

export const GUTTER = 62;
const [SECTIONS, SHELF, PRESSURE, GAP] = [17, 20, 52, 7];
const NUMBERED_SCALE = 24;
const FONT = "10px ui-monospace, Menlo, Consolas, monospace";
const SMALL_FONT = FONT.replace("10", "8");

// Where each band starts and how tall it is, in pixels.
export function bands(pane) {
  const shelves = pane.sections.length ? SECTIONS : 0;
  const rows = shelves + pane.shelves * SHELF + (pane.shelves ? GAP : 0);
  const height = Math.min(272, Math.max(pane.tracks.length, 1) * 26);
  const pressure = rows + height + GAP;
  return { shelves, rows, height, pressure, total: pressure + (pane.limit ? PRESSURE : 0) };
}

export class Chart {
  constructor(pen, width, colours, pane, port) {
    Object.assign(this, { pen, width, colours, pane, port, at: bands(pane) });
    this.scale = (width - GUTTER) / port.span;
    this.rowHeight = this.at.height / port.rows;
    pen.textBaseline = "middle";
  }

  x = (line) => GUTTER + (line - this.port.left) * this.scale;
  y = (row) => this.at.rows + (row - this.port.top) * this.rowHeight;

  fill(colour, alpha, x, y, width, height) {
    this.pen.globalAlpha = alpha;
    this.pen.fillStyle = this.colours[colour] ?? this.colours.fixed;
    this.pen.fillRect(x, y, width, height);
    this.pen.globalAlpha = 1;
  }

  outline(colour, thickness, dashes, x, y, width, height) {
    this.pen.strokeStyle = this.colours[colour] ?? this.colours.ink;
    this.pen.lineWidth = thickness;
    this.pen.setLineDash(dashes);
    this.pen.strokeRect(x, y, width, height);
    this.pen.setLineDash([]);
  }

  text(words, x, y, colour = "faint", align = "left", font = FONT) {
    if (font !== this.font) this.pen.font = this.font = font;
    this.pen.fillStyle = this.colours[colour];
    this.pen.textAlign = align;
    this.pen.fillText(words, x, y);
  }

  // A label on a plate of its own, for a bar too small to hold it.
  callout(words, x, y, colour = "paper") {
    const width = 6.1 * words.length + 6;
    x = Math.min(x, this.width - width);
    this.fill(colour, 0.92, x, y - 6, width, 12);
    this.text(words, x + 3, y + 0.5, colour === "paper" ? "ink" : "black");
  }

  clipped(top, height, paint) {
    this.pen.save();
    this.pen.beginPath();
    this.pen.rect(GUTTER, top, this.width - GUTTER, height);
    this.pen.clip();
    paint();
    this.pen.restore();
    this.font = null;
  }

  // The rectangles of a bar that are in sight. The rows of a tuple touch, so it reads as one.
  rectangles(boxes, top, rowHeight) {
    const { left, span } = this.port;
    const gap = rowHeight > 14 ? 4 : rowHeight > 3 ? 1 : 0;
    const found = [];
    let depth = 0;
    for (const box of boxes) depth = Math.max(depth, box[2] + box[3]);
    for (const [start, end, below, size] of boxes) {
      if (end < left || start > left + span) continue;
      const x = Math.round(Math.max(this.x(start), GUTTER - 4));
      const width = Math.round(Math.min(this.x(end), this.width + 4)) - x;
      const y = Math.round(top + below * rowHeight + (below ? 0 : gap / 2));
      const bottom = top + (below + size) * rowHeight - (below + size < depth ? 0 : gap / 2);
      found.push([x, y, Math.max(width - (width > 3), 1), Math.max(Math.round(bottom) - y, 1)]);
    }
    return found;
  }

  // A rim round the rectangles as a whole. They are painted over it.
  rim(rectangles, thickness) {
    for (const [x, y, width, height] of rectangles) {
      this.fill("ink", 1, x - thickness, y - thickness, width + 2 * thickness, height + 2 * thickness);
    }
    for (const box of rectangles) this.fill("paper", 1, ...box);
  }

  bar(rectangles, style, isDim = false) {
    if (style === "focus") this.rim(rectangles, 1);
    for (const box of rectangles) {
      if (style === "call") this.fill("ink", 0.75, box[0], box[1], Math.min(box[2], 3), box[3]);
      else if (style === "removed" && box[3] < 9) this.fill("ink", 0.2, ...box); // Dashes would blur.
      else if (style === "removed") this.outline("ink", 1, [3, 2], ...box);
      else this.fill(style, style === "focus" ? 1 : isDim ? 0.16 : 0.5, ...box);
      if (style === "conflict") this.fill("hatch", 0.45, ...box);
      if (style === "fixed") this.fill("dots", 0.7, ...box);
    }
  }

  // Writes a bar's name inside it, and gives whether it fitted.
  name(name, rectangles, colour) {
    let widest = rectangles[0];
    for (const box of rectangles) if (box[2] > widest[2]) widest = box;
    if (!name || widest[2] < 6.1 * name.length + 4) return false;
    // Where most rows of a tuple are live, there is room for its name across them.
    const middle = widest[0] + widest[2] / 2;
    const across = rectangles.filter((box) => box[0] <= middle && middle <= box[0] + box[2]);
    const x = Math.max(GUTTER, ...across.map((box) => box[0]));
    const top = Math.min(...across.map((box) => box[1]));
    const height = Math.max(...across.map((box) => box[1] + box[3])) - top;
    if (height < 6) return false;
    this.text(name, x + 3, top + height / 2 + 0.5, colour, "left", height < 8.5 ? SMALL_FONT : FONT);
    return true;
  }

  // Each line's number, where there is room for them all.
  axis(linesBetween) {
    if (this.scale < NUMBERED_SCALE || !this.pane.sections.length) return;
    for (const [, key, label] of linesBetween?.(this.port.left - 1, this.port.left + this.port.span) ?? []) {
      const x = this.x(key + 0.5);
      if (!label || x < GUTTER + 8 || x > this.width) continue;
      this.text(label, x, 7.5, "faint", "center");
      this.fill("ink", 0.06, x, SECTIONS, 1, this.at.rows + this.at.height - SECTIONS);
    }
  }

  sections(linesInSight) {
    const bottom = this.at.rows + this.at.height;
    this.clipped(0, bottom, () => {
      for (const [label, start, end, depth] of this.pane.sections) {
        const [left, right] = [Math.max(this.x(start), GUTTER), Math.min(this.x(end), this.width)];
        if (right <= left) continue;
        this.fill("ink", 0.05 + 0.07 * Math.min(depth, 3), left, 0, right - left, SECTIONS - 3);
        if (depth) this.fill("ink", 0.035, left, SECTIONS, right - left, bottom);
        if (right - left > 4) this.fill("ink", 0.16, left, 0, 1, bottom);
        // A block's label stops short of its first line's number.
        const room = Math.min(right - left, this.scale < NUMBERED_SCALE ? Infinity : 1.5 * this.scale - 4);
        const words = [`${label} loop${depth > 1 ? ` depth ${depth}` : ""}`, `${label} ↻`, label]
          .slice(depth ? 0 : 2)
          .find((each) => 6.1 * each.length + 6 < room);
        if (words) this.text(words, left + 4, 7.5, "ink");
      }
      if (linesInSight && linesInSight[1] - linesInSight[0] < this.port.span - 1) {
        const [left, right] = linesInSight.map(this.x);
        this.fill("sgpr", 1, left, SECTIONS - 3, Math.max(right - left, 3), 3);
      }
    });
    if (this.pane.sections.length) this.text("code →", GUTTER - 5, 7.5, "faint", "right");
  }

  tracks(followed) {
    const { rowHeight, port, at } = this;
    const every = 2 ** Math.max(0, Math.ceil(Math.log2(10 / rowHeight)));
    const visible = [];
    for (let row = Math.floor(port.top); row < port.top + port.rows; row++) visible.push(row);
    this.clipped(at.rows, at.height, () => {
      for (const row of visible) {
        const [label, style, note] = this.pane.tracks[row];
        const box = [GUTTER, Math.round(this.y(row)), this.width - GUTTER, Math.round(rowHeight)];
        if (followed.has(label)) this.fill("focus", 0.35, ...box);
        if (style === "muted") this.fill("ink", 0.04, ...box);
        else if (style) {
          this.fill(style, 0.16, ...box);
          this.fill(style === "conflict" ? "hatch" : "dots", 0.2, ...box);
        }
        if (rowHeight > 6) this.fill("ink", 0.07, GUTTER, box[1], box[2], 1);
        if (note && rowHeight > 11) this.callout(note, GUTTER + 4, this.y(row + 0.5));
      }
    });
    let labelled = -Infinity;
    for (const row of visible) {
      const [label, style] = this.pane.tracks[row];
      const middle = this.y(row + 0.5);
      const isLast = row === this.pane.tracks.length - 1;
      const hasRoom = middle - labelled >= 9 && (isLast || this.y(this.pane.tracks.length - 0.5) - middle >= 9);
      if (hasRoom && (row % every === 0 || isLast) && middle > at.rows) {
        this.text(label, GUTTER - 5, middle, style ? "faint" : "ink", "right");
        labelled = middle;
      }
    }
  }

  shelves(shelves, ticks) {
    shelves.forEach(([label, bars], at) => {
      const top = this.at.shelves + at * SHELF + 2;
      this.text(label, GUTTER - 5, top + SHELF / 2, "faint", "right");
      this.clipped(top - 1, SHELF + 2, () => {
        let written = -Infinity;
        const line = SHELF / bars.reduce((most, bar) => Math.max(most, bar[1] + 1), 1);
        for (const [name, row, boxes, style] of bars) {
          const size = boxes.reduce((most, box) => Math.max(most, box[2] + box[3]), 0.5);
          const rectangles = this.rectangles(boxes, top + row * line, line / size);
          if (!rectangles.length) continue;
          this.bar(rectangles, style);
          if (this.name(name, rectangles, style === "focus" ? "black" : "ink")) continue;
          const x = rectangles[0][0] + rectangles[0][2] + 2;
          const left = x + 6.1 * name.length + 6 > this.width ? rectangles[0][0] - 6.1 * name.length - 8 : x;
          if (Math.abs(left - written) > 40) this.callout(name, (written = left), top + SHELF / 2);
        }
        for (const tick of at ? [] : ticks) this.fill("ink", 1, this.x(tick) - 1, top + SHELF - 7, 2, 6);
      });
    });
  }

  // Paints only where the range in hand is live, from its shelf down through every register.
  inBeam(boxes, paint) {
    const top = this.at.shelves + SHELF;
    const beam = [];
    for (const [x, , width] of this.rectangles(boxes, 0, 1).sort((a, b) => a[0] - b[0])) {
      if (beam.length && x <= beam.at(-1)[1]) beam.at(-1)[1] = Math.max(beam.at(-1)[1], x + width);
      else beam.push([Math.max(x, GUTTER), x + width]);
    }
    for (const [left, right] of beam) {
      paint([left, top, Math.max(right - left, 0), this.at.rows + this.at.height - top]);
    }
  }

  // Over the whole function, so it is a map too. Each array has a height for each pixel.
  pressure(needed, placed) {
    const [limit, words] = this.pane.limit;
    const { port } = this;
    const [top, wide] = [this.at.pressure, this.width - GUTTER];
    const peak = needed.reduce((most, each) => Math.max(most, each), 0);
    const ceiling = limit > 3 * peak ? 1.2 * peak : Math.max(limit, peak);
    const bottom = top + PRESSURE - 1;
    const y = (value) => bottom - ((PRESSURE - 15) * value) / (ceiling || 1);
    const area = (values, floor, colour, alpha) => {
      const height = (x) => Math.round(y(floor)) - Math.round(y(values[x]));
      for (let x = 0, start = 0; x < values.length; x++) {
        if (height(x + 1) === height(x)) continue;
        const [left, above] = [GUTTER + start, Math.round(y(values[x]))];
        if (height(x) > 0) this.fill(colour, alpha, left, above, x + 1 - start, height(x));
        start = x + 1;
      }
    };
    area(needed, 0, "ink", 0.16);
    area(placed, 0, this.pane.tracks[0]?.[0].startsWith("s") ? "sgpr" : "vgpr", 0.7);
    if (peak > limit) area(needed, limit, "conflict", 0.85);
    for (let x = GUTTER; limit <= ceiling && x < this.width; x += 9) {
      this.fill("ink", 0.8, x, Math.round(y(limit)), 5, 1);
    }
    this.text("pressure", GUTTER - 5, top + PRESSURE / 2 + 6, "faint", "right");
    const line = limit <= ceiling ? " (dashed)" : "";
    this.text(`peak ${Math.ceil(peak)}, with ${words}${line}`, GUTTER, top + 5, "ink");
    this.text("grey: not yet placed", this.width, top + 5, "faint", "right");
    if (port.span < port.length) {
      const [left, width] = [port.left, port.span].map((each) => (each * wide) / port.length);
      this.outline("ink", 1, [], GUTTER + left, top + 12.5, Math.max(width - 1, 2), PRESSURE - 13);
    }
    return peak;
  }
}
