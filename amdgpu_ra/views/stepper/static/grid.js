// Labelled rows of cells, such as the lanes of registers.
import { el, linked, reveal } from "./dom.js";

export function grid() {
  const body = el("div", "ra-body ra-grid");

  function update(pane, cue, view) {
    const cells = new Map();
    for (const [row, column, text, style, since, until] of pane.cells) {
      if (since <= view.now && view.now < until) cells.set(`${row},${column}`, [text, style]);
    }
    let marked;
    const rows = pane.rows.map((label, row) => {
      const boxes = pane.columns.map((name, column) => {
        const [text, style] = cells.get(`${row},${column}`) ?? ["", ""];
        const mark = cue.marks?.[`${row},${column}`];
        const value = el("div", "ra-value", ...linked(text, view));
        const box = el("div", `ra-cell ra-is-${mark ?? style}`, el("small", "", name), value);
        box.title = `${label} ${name}: ${text}`;
        box.classList.toggle("ra-marked", Boolean(mark));
        if (mark) marked ??= box;
        return box;
      });
      const line = el("div", "ra-cells", ...boxes);
      const across = Math.min(pane.wrap, boxes.length);
      line.style.gridTemplateColumns = `repeat(${across}, minmax(0, 90px))`;
      return el("div", "ra-grid-row", el("div", "ra-label", ...linked(label, view)), line);
    });
    body.replaceChildren(...rows);
    if (marked) reveal(body, marked);
  }

  return { body, update };
}
