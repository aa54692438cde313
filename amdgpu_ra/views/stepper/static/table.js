// A table whose rows may come and go.
import { SIGNS, el, linked, looks, patch, reveal, thousands } from "./dom.js";
import { present } from "./lifetimes.js";

// A longer cell is cut short until it is asked for, since laying it out would slow each step.
const LONGEST_CELL = 110;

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

function tableRow(texts, style, share, columns, view) {
  const cells = texts.map((text) => cell(text, view));
  const last = cells.at(-1);
  if (last) last.colSpan = columns - cells.length + 1;
  if (share && last) {
    last.append(el("div", "ra-amount"));
    last.lastChild.style.width = `${100 * share}%`;
  }
  return el("tr", `ra-is-${style}`, el("td", "ra-sign", SIGNS[style] ?? ""), ...cells);
}

export function table() {
  const [grid, note] = [el("table"), el("div", "ra-note")];
  const body = el("div", "ra-body ra-table", grid, note);
  const extra = el("span", "ra-count");

  function update(pane, cue, view) {
    const there = present(pane.rows, view.now, (row) => [row[2], row[3]]);
    const total = there.length;
    const shown = Array.from(there.subarray(0, pane.limit), (at) => [pane.rows[at], at]);
    const most = shown.reduce((best, [row]) => Math.max(best, row[4] ?? 0), 0);
    const columns = shown.reduce((best, [row]) => Math.max(best, row[0].length), 1);
    const rows = shown.map(([[texts, ownStyle, , , amount], at]) => {
      const style = cue.marks?.[at] ?? ownStyle;
      const share = amount ? amount / most : 0;
      const key = `${at} ${style} ${share} ${columns} ${looks(texts.join("\n"), view)}`;
      return [key, () => tableRow(texts, style, share, columns, view)];
    });
    const names = () => el("tr", "", el("th"), ...pane.header.map((name) => el("th", "", name)));
    const head = pane.header.length ? [[`head ${pane.header}`, names]] : [];
    patch(grid, [...head, ...rows]);
    const rest = total - rows.length;
    note.textContent = rest ? `and ${thousands(rest)} more` : total || !head.length ? "" : "empty";
    const first = shown.findIndex(([, at]) => cue.marks?.[at]);
    const marked = first < 0 ? null : grid.children[first + head.length];
    body.classList.toggle("ra-columns", head.length > 0);
    extra.textContent = head.length && pane.counted ? thousands(total) : "";
    if (marked) reveal(body, marked);
  }

  return { body, extra, update };
}
