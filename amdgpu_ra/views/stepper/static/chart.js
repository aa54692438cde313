// Paints live ranges over registers. From the top: blocks, shelves, registers, pressure.

export const GUTTER = 62;
const [SECTIONS, SHELF, PRESSURE, GAP] = [17, 20, 52, 7];
const FONT = "10px ui-monospace, Menlo, Consolas, monospace";

// Where each band starts and how tall it is, in pixels.
export function bands(pane) {
  const shelves = pane.sections.length ? SECTIONS : 0;
  const rows = shelves + pane.shelves * SHELF + (pane.shelves ? GAP : 0);
  const height = Math.min(264, Math.max(pane.tracks.length, 1) * 26);
  const pressure = rows + height + GAP;
  return { shelves, rows, height, pressure, total: pressure + (pane.limit ? PRESSURE : 0) };
}

export class Chart {
  constructor(pen, width, colours, pane, port) {
    Object.assign(this, { pen, width, colours, pane, port, at: bands(pane) });
    this.scale = (width - GUTTER) / port.span;
    this.rowHeight = this.at.height / port.rows;
    pen.font = FONT;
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

  text(words, x, y, colour = "faint", align = "left") {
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
  }

  // The rectangles of a bar that are in sight.
  rectangles(boxes, top, rowHeight) {
    const { left, span } = this.port;
    const gap = rowHeight > 14 ? 3 : rowHeight > 3.5 ? 1 : 0;
    const found = [];
    for (const [start, end, below, size] of boxes) {
      if (end < left || start > left + span) continue;
      const x = Math.max(this.x(start), GUTTER - 4);
      const width = Math.min(this.x(end), this.width + 4) - x;
      const [y, height] = [top + below * rowHeight + gap / 2, size * rowHeight - gap];
      found.push([x, y, Math.max(width - (width > 3 ? 1 : 0), 1), Math.max(height, 1)]);
    }
    return found;
  }

  // Gives whether the name fitted inside.
  bar(name, rectangles, style, isDim = false) {
    let widest = rectangles[0];
    for (const box of rectangles) {
      if (box[2] > widest[2]) widest = box;
      if (style === "call") this.fill("ink", 0.75, box[0], box[1], Math.min(box[2], 3), box[3]);
      else if (style === "removed") this.outline("ink", 1, [3, 2], ...box);
      else if (style === "focus") this.fill(style, 1, ...box);
      else this.fill(style, isDim ? 0.16 : style === "conflict" ? 0.5 : 0.55, ...box);
      if (style === "conflict") this.fill("hatch", 0.5, ...box);
      if (style === "fixed") this.fill("dots", 0.7, ...box);
      if (style === "focus") this.outline("ink", 1.5, [], ...box);
    }
    const [x, y, width, height] = widest;
    if (!name || height < 6.5 || width < 6.1 * name.length + 4) return false;
    if (height < 10) this.pen.font = FONT.replace("10", "8");
    const colour = style === "focus" ? "black" : isDim ? "faint" : "ink";
    if (style === "conflict" && height >= 12) this.callout(name, Math.max(x, GUTTER) + 2, y + height / 2);
    else this.text(name, Math.max(x, GUTTER) + 3, y + height / 2 + 0.5, colour);
    if (height < 10) this.pen.font = FONT;
    return true;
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
        const words = [`${label} loop${depth > 1 ? ` depth ${depth}` : ""}`, `${label} ↻`, label]
          .slice(depth ? 0 : 2)
          .find((each) => 6.1 * each.length + 6 < right - left);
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
    let labelled = -Infinity;
    for (const row of visible) {
      const [label, style, note] = this.pane.tracks[row];
      const [y, middle] = [this.y(row), this.y(row + 0.5)];
      const box = [GUTTER, y, this.width - GUTTER, rowHeight];
      const isLast = row === this.pane.tracks.length - 1;
      this.clipped(at.rows, at.height, () => {
        if (followed.has(label)) this.fill("focus", 0.35, ...box);
        if (style === "muted") this.fill("ink", 0.04, ...box);
        else if (style) this.fill(style, 0.16, ...box);
        if (style && style !== "muted") this.fill(style === "conflict" ? "hatch" : "dots", 0.2, ...box);
        if (rowHeight > 6) this.fill("ink", 0.07, GUTTER, y, box[2], 1);
        if (note && rowHeight > 11) this.callout(note, GUTTER + 4, middle);
      });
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
        for (const [name, , boxes, style] of bars) {
          const size = boxes.reduce((most, box) => Math.max(most, box[2] + box[3]), 0.5);
          const rectangles = this.rectangles(boxes, top, SHELF / size);
          if (!rectangles.length || this.bar(name, rectangles, style)) continue;
          const x = rectangles[0][0] + rectangles[0][2] + 2;
          const left = x + 6.1 * name.length + 6 > this.width ? rectangles[0][0] - 6.1 * name.length - 8 : x;
          if (Math.abs(left - written) > 40) this.callout(name, (written = left), top + SHELF / 2);
        }
        for (const tick of at ? [] : ticks) this.fill("black", 1, this.x(tick) - 1, top + SHELF - 7, 2, 6);
      });
    });
  }

  // The stretches in which the range in hand is live, down through every register.
  beam(boxes) {
    this.pen.beginPath();
    const top = this.at.shelves + SHELF;
    for (const [x, , width] of this.rectangles(boxes, 0, 1)) {
      this.pen.rect(x, top, width, this.at.rows + this.at.height - top);
    }
    this.pen.globalAlpha = this.colours.isDark ? 0.13 : 0.24;
    this.pen.fillStyle = this.colours.focus;
    this.pen.fill();
    this.pen.globalAlpha = 1;
  }

  // Over the whole function, so it is a map too. Each array has a height for each pixel.
  pressure(needed, placed) {
    const [limit, words] = this.pane.limit;
    const { pen, port } = this;
    const [top, wide] = [this.at.pressure, this.width - GUTTER];
    const peak = needed.reduce((most, each) => Math.max(most, each), 0);
    const ceiling = limit > 3 * peak ? 1.2 * peak : Math.max(limit, peak);
    const bottom = top + PRESSURE - 1;
    const y = (value) => bottom - ((PRESSURE - 15) * value) / (ceiling || 1);
    const area = (values, floor, colour, alpha) => {
      pen.beginPath();
      pen.moveTo(GUTTER, y(floor));
      values.forEach((value, x) => {
        pen.lineTo(GUTTER + x, y(Math.max(value, floor)));
        pen.lineTo(GUTTER + x + 1, y(Math.max(value, floor)));
      });
      pen.lineTo(GUTTER + values.length, y(floor));
      pen.globalAlpha = alpha;
      pen.fillStyle = this.colours[colour];
      pen.fill();
      pen.globalAlpha = 1;
    };
    area(needed, 0, "ink", 0.16);
    area(placed, 0, this.pane.tracks[0]?.[0].startsWith("s") ? "sgpr" : "vgpr", 0.7);
    if (peak > limit) area(needed, limit, "conflict", 0.85);
    if (limit <= ceiling) this.outline("conflict", 1, [5, 3], GUTTER, y(limit), wide, 0);
    this.text("pressure", GUTTER - 5, top + PRESSURE / 2 + 6, "faint", "right");
    this.text(`peak ${Math.ceil(peak)}${limit <= ceiling ? "  - - " : ", with "}${words}`, GUTTER, top + 5, "ink");
    this.text("light: live  solid: placed", this.width, top + 5, "faint", "right");
    if (port.span < port.length) {
      const [left, width] = [port.left, port.span].map((each) => (each * wide) / port.length);
      this.outline("ink", 1, [], GUTTER + left, top + 12.5, Math.max(width - 1, 2), PRESSURE - 13);
    }
    return peak;
  }
}
