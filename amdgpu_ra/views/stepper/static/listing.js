// A listing of any length. Only the lines in sight are elements.
import { SIGNS, el, linked, looks, patch } from "./dom.js";
import { present } from "./lifetimes.js";

const LINE_HEIGHT = 18;

export function listing() {
  const sheet = el("div", "ra-lines");
  const spacer = el("div", "", sheet);
  const body = el("div", "ra-body ra-code", spacer);
  let shown, lines, first, drawnAt;

  const slice = (start, stop) => Array.from(lines.subarray(start, stop), (at) => shown.pane.lines[at]);

  // How many of the lines come before a key. They are in order.
  function above(key) {
    let [low, high] = [0, lines.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (shown.pane.lines[lines[middle]][1] < key) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  function draw() {
    const { pane, cue, view } = shown;
    const inSight = slice(first, first + pane.height + 1);
    sheet.style.transform = `translateY(${first * LINE_HEIGHT}px)`;
    const wanted = inSight.map(([text, key, label, since, until, change]) => {
      const edit = until === view.now ? "removed" : since === view.now ? change : "";
      const style = cue.marks?.[key] ?? edit;
      const make = () => {
        const sign = el("span", "ra-sign", SIGNS[style] ?? "");
        const code = el("span", "ra-text", ...linked(text, view, true, pane.tags));
        const line = el("div", `ra-line ra-is-${style}`, el("span", "ra-number", label), sign, code);
        line.title = text.trim();
        return line;
      };
      return [`${key} ${label} ${style} ${looks(text, view, pane.tags)}`, make];
    });
    patch(sheet, wanted);
    drawnAt = first;
    view.linesInSight = inSight.length ? [inSight[0][1], inSight.at(-1)[1] + 1] : null;
  }

  function scrollTo(key) {
    const at = above(key);
    const [top, wasShown] = [first ?? 0, !shown.view.isRearranged];
    if (at < lines.length && (at < top + 1 || at > top + shown.pane.height - 3)) first = at - 3;
    first = Math.max(0, Math.min(first ?? 0, lines.length - shown.pane.height));
    draw();
    if (first !== top || !wasShown) body.scrollTop = first * LINE_HEIGHT;
  }

  body.addEventListener("scroll", () => {
    first = Math.floor(body.scrollTop / LINE_HEIGHT);
    if (first === drawnAt) return;
    draw();
    shown.view.repaint();
  });

  function update(pane, cue, view) {
    shown = { pane, cue, view };
    lines = present(pane.lines, view.now, (line) => [line[3], line[4] + line[6]]).slice();
    view.linesBetween = (left, right) => slice(above(left), above(right));
    body.style.maxHeight = `${pane.height * LINE_HEIGHT}px`;
    spacer.style.height = `${lines.length * LINE_HEIGHT}px`;
    scrollTo(cue.at ?? -1);
  }

  return { body, update, scrollTo };
}
