// Draws a game, and tells Python what was pressed. It knows no rule.
import { button, caption, el, linked, patch } from "./dom.js";
import { Stage } from "./stage.js";

function control(spec, send) {
  let element;
  if (spec.options) {
    element = el("select", "", ...spec.options.map((text, at) => new Option(text, at)));
    element.value = spec.chosen;
    element.setAttribute("aria-label", spec.label);
    element.addEventListener("change", () => send(spec.name, element.value));
  } else {
    const label = spec.key ? `${spec.label} (${spec.key})` : spec.label;
    element = button(spec.text, label, () => send(spec.name), `ra-move ra-is-${spec.style}`);
    element.disabled = !spec.enabled;
    if (spec.pressed !== null) element.setAttribute("aria-pressed", spec.pressed);
  }
  element.dataset.name = spec.name;
  return spec.options ? el("label", "", `${spec.label} `, element) : element;
}

function render({ model, el: place }) {
  const send = (name, value = "") => model.send({ press: [name, value] });
  const [task, groups, said] = [el("p", "ra-task"), el("div"), caption()];
  const [hint, help] = [el("details", "ra-hint", el("summary", "", "Hint"), el("p")), el("div", "ra-help")];
  const stage = new Stage(`Game: ${model.get("_screen").board.title}`, [task, groups, said.element], [hint, help]);
  const { root } = stage;
  root.classList.add("ra-game");
  place.replaceChildren(root);

  function group({ label, controls }) {
    const made = controls.map((spec) => control(spec, send));
    const element = el("div", "ra-group", el("span", "ra-label", label), el("div", "", ...made));
    element.setAttribute("role", "group");
    element.setAttribute("aria-label", label);
    return element;
  }

  function draw() {
    const screen = model.get("_screen");
    const { board } = screen;
    const now = board.frames.length - 1;
    const [words, kind, about] = board.frames[now];
    const pick = (name) => send("pick", name);
    const view = { now, about, family: new Set(), toggleFollow: pick, pickTrack: pick };
    const focused = root.contains(document.activeElement) ? document.activeElement : null;
    task.replaceChildren(el("b", "", `${board.title}. `), ...linked(screen.task, view));
    patch(groups, screen.groups.map((each) => [JSON.stringify(each), () => group(each)]));
    said.show(words, kind, board.jumps[kind], view);
    hint.hidden = !screen.hint;
    if (screen.hint && !hint.lastChild.firstChild) {
      hint.lastChild.append(`${screen.hint.label} `, ...screen.hint.controls.map((spec) => control(spec, send)));
    }
    help.textContent = screen.help;
    stage.show(board, view);
    if (focused && !focused.isConnected) {
      const again = [...root.querySelectorAll("[data-name]:enabled")];
      (again.find((each) => each.dataset.name === focused.dataset.name) ?? root).focus({ preventScroll: true });
    }
  }

  root.addEventListener("click", ({ target }) => {
    if (target.dataset.register) send("pick", target.dataset.register);
  });
  root.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || key === "Tab") return;
    event.stopPropagation();
    if (target.tagName === "SELECT") return;
    const bound = model.get("_screen").groups.flatMap((each) => each.controls).find((each) => each.key === key);
    if (bound) send(bound.name);
    else if (/^(\d|ArrowLeft|ArrowRight)$/.test(key)) send(key);
    else if (!stage.act(key)) return;
    event.preventDefault();
  });
  model.on("change:_screen", draw);
  draw();
  return () => stage.close();
}

export default { render };
