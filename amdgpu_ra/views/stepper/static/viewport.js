// The part of a chart that is in sight: `span` lines from `left`, and `rows` rows from `top`.
import { clamp } from "./dom.js";

const READABLE_SPAN = 100;
const SMALLEST_ROW = 8;

export class Viewport {
  constructor(length, tracks, height) {
    Object.assign(this, { length, tracks, left: 0, top: 0, span: length, rows: tracks });
    this.readableRows = Math.min(tracks, Math.floor(height / SMALLEST_ROW));
    // "auto" picks the zoom for each step, "fixed" keeps the reader's, and "whole" shows all.
    this.mode = "auto";
  }

  // Moves as little as will bring a stretch and a row into sight. With no stretch, shows all.
  follow(stretch, row) {
    if (this.mode === "whole" || (this.mode === "auto" && !stretch)) {
      Object.assign(this, { span: this.length, rows: this.tracks });
    } else if (stretch) {
      const [start, end] = stretch;
      if (this.mode === "auto") {
        const wanted = Math.max(READABLE_SPAN, 1.25 * (end - start));
        if (this.span < end - start || this.span > 2.5 * wanted) this.span = wanted;
        this.rows = this.tracks > 2.1 * this.readableRows ? this.readableRows : this.tracks;
      }
      if (start < this.left || end > this.left + this.span) {
        this.left = start - Math.max((this.span - (end - start)) / 3, this.span / 20);
      }
      if (row != null && (row < this.top + 2 || row > this.top + this.rows - 5)) {
        this.top = Math.floor(row - this.rows / 2);
      }
    }
    this.pan(0, 0);
  }

  // `around` is the place that stays put, from 0 at the left to 1 at the right.
  zoom(factor, around) {
    const span = clamp(this.span / factor, Math.min(8, this.length), this.length);
    const fewest = Math.min(this.tracks, Math.floor(this.readableRows / 1.6));
    const rows = clamp(Math.round(this.rows / Math.sqrt(factor)), fewest, this.tracks);
    this.left += (this.span - span) * around;
    this.top += (this.rows - rows) / 2;
    Object.assign(this, { span, rows, mode: "fixed" });
    this.pan(0, 0);
  }

  pan(lines, rows) {
    this.span = Math.min(this.span, this.length);
    this.left = clamp(this.left + lines, 0, this.length - this.span);
    this.top = clamp(this.top + rows, 0, this.tracks - this.rows);
  }
}
