// Which of a pane's items are there in a frame. Flat arrays keep a step quick when there are many.

const known = new WeakMap();

// The indexes of the items that are there. `span` gives an item's first frame and the one after its last.
export function present(items, now, span) {
  if (!known.has(items)) {
    const spans = new Int32Array(2 * items.length);
    items.forEach((item, at) => spans.set(span(item), 2 * at));
    known.set(items, [spans, new Int32Array(items.length)]);
  }
  const [spans, found] = known.get(items);
  let count = 0;
  for (let at = 0; at < items.length; at++) {
    if (spans[2 * at] <= now && now < spans[2 * at + 1]) found[count++] = at;
  }
  return found.subarray(0, count);
}

// The bars of a chart. Its pressure is kept up to date by those that come and go.
export class Bars {
  constructor({ bars, length }) {
    Object.assign(this, { bars, length, names: bars.map((bar) => bar[0]), named: 0, placed: 0 });
    [this.was, this.is] = [new Uint8Array(bars.length), new Uint8Array(bars.length)];
    this.changes = [new Float32Array(4 * length + 4), new Float32Array(4 * length + 4)];
    this.lefts = new Float32Array(bars.length).fill(Infinity);
    this.rights = new Float32Array(bars.length);
    bars.forEach((bar, at) => {
      for (const box of bar[1] === null ? [] : bar[2]) {
        this.lefts[at] = Math.min(this.lefts[at], box[0]);
        this.rights[at] = Math.max(this.rights[at], box[1]);
      }
    });
  }

  goTo(now) {
    const [was, is] = ([this.was, this.is] = [this.is, this.was.fill(0)]);
    this.live = present(this.bars, now, (bar) => [bar[4], bar[5]]);
    for (const at of this.live) is[at] = 1;
    for (let at = 0; at < is.length; at++) {
      if (is[at] !== was[at] && this.names[at]) this.count(this.bars[at], is[at] - was[at]);
    }
  }

  count([, row, boxes], sign) {
    this.named += sign;
    if (row !== null) this.placed += sign;
    for (const changes of row === null ? [this.changes[0]] : this.changes) {
      for (const box of boxes) {
        changes[Math.round(4 * box[0])] += sign * box[3];
        changes[Math.round(4 * box[1])] -= sign * box[3];
      }
    }
  }

  find(name) {
    let at = this.names.indexOf(name);
    while (at >= 0 && !this.is[at]) at = this.names.indexOf(name, at + 1);
    return this.bars[at];
  }

  // Those in registers that reach into a stretch of the code.
  between(left, right) {
    const { live, lefts, rights } = this;
    const found = [];
    for (let nth = 0; nth < live.length; nth++) {
      if (rights[live[nth]] >= left && lefts[live[nth]] <= right) found.push(this.bars[live[nth]]);
    }
    return found;
  }

  // The rows that all the bars take, and that the placed ones do: the most at any slot under a pixel.
  pressure(pixels) {
    const slots = 4 * this.length;
    return this.changes.map((changes) => {
      const heights = new Float32Array(pixels);
      for (let x = 0, slot = 0, height = changes[0]; x < pixels; x++) {
        while (slot + 1 <= (x * slots) / pixels) height += changes[++slot];
        let most = height;
        for (const stop = ((x + 1) * slots) / pixels; slot + 1 < stop; ) {
          height += changes[++slot];
          if (height > most) most = height;
        }
        heights[x] = most;
      }
      return heights;
    });
  }
}
