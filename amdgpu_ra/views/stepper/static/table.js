// A table whose rows may come and go.
import { SIGNS, el, linked, reveal } from "./dom.js";

// A longer cell is cut short until it is asked for, since laying it out would slow each step.
const LONGEST_CELL = 150;

function cell(text, view) {
  if (text.length <= LONGEST_CELL) return el("td", "", ...linked(text, view));
  const more = el("button", "ra-more", "… all");
  const cut = Math.max(text.lastIndexOf(" ", LONGEST_CELL), LONGEST_CELL / 2);
  const element = el("td", "", ...linked(text.slice(0, cut + 1), view), more);
  more.addEventListener("click", () => {
    element.closest(".ra-stepper").focus({ preventScroll: true });
    element.replaceChildren(...linked(text, view));
  });
  return element;
}

export function table() {
  const body = el("div", "ra-body ra-table");
  const extra = el("span", "ra-count");

  function update(pane, cue, view) {
    const present = [];
    let total = 0;
    pane.rows.forEach((row, at) => {
      if (row[2] <= view.now && view.now < row[3] && total++ < pane.limit) present.push([row, at]);
    });
    const most = present.reduce((best, [row]) => Math.max(best, row[4] ?? 0), 0);
    const columns = present.reduce((best, [row]) => Math.max(best, row[0].length), 1);
    let marked;
    const rows = present.map(([[texts, ownStyle, , , amount], at]) => {
      const style = cue.marks?.[at] ?? ownStyle;
      const cells = texts.map((text) => cell(text, view));
      const last = cells.at(-1);
      if (last) last.colSpan = columns - cells.length + 1;
      if (amount && last) {
        last.append(el("div", "ra-amount"));
        last.lastChild.style.width = `${(100 * amount) / most}%`;
      }
      const row = el("tr", `ra-is-${style}`, el("td", "ra-sign", SIGNS[style] ?? ""), ...cells);
      if (cue.marks?.[at]) marked ??= row;
      return row;
    });
    const names = pane.header.map((name) => el("th", "", name));
    const head = names.length ? [el("tr", "", el("th"), ...names)] : [];
    const rest = total - rows.length;
    const note = rest ? `and ${rest.toLocaleString("en")} more` : total ? "" : "empty";
    body.replaceChildren(el("table", "", ...head, ...rows), el("div", "ra-note", note));
    body.classList.toggle("ra-columns", names.length > 0);
    extra.textContent = names.length ? total.toLocaleString("en") : "";
    if (marked) reveal(body, marked);
  }

  return { body, extra, update };
}
