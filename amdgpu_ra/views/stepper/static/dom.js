// Small helpers for building elements. Text only ever goes in as text, never as markup.

export const SIGNS = {
  focus: "▶", chosen: "✓", conflict: "✗", added: "+", removed: "−", changed: "~",
  copy: "✂", spill: "↓",
};

export function el(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

export function button(text, label, action, className = "") {
  const element = el("button", className, text);
  element.type = "button";
  element.title = label;
  element.setAttribute("aria-label", label);
  element.addEventListener("click", action);
  return element;
}

export const thousands = new Intl.NumberFormat("en").format;

export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

const REGISTER = /%stack\.\d+|%(?!bb\.)\w+|(?<!\w\()\b[sva](?:\d+(?:\.[hl])?\b|\[\d+:\d+\])/g;
const CODE = new RegExp(
  `(${REGISTER.source})|(;.*)|(%?bb\\.\\d+)|(\\$\\w+)|\\b([A-Z][A-Za-z0-9_]{2,})` +
    "|\\b(implicit-def|implicit|undef|killed|dead|early-clobber|internal)\\b",
  "g",
);
const TOKENS = ["", "", "comment", "block", "special", "opcode", "flag"];

// Text in which each register can be clicked, and is marked if the frame is about it.
export function linked(text, view, isCode = false, tags = {}) {
  const parts = [];
  let done = 0;
  for (const found of text.matchAll(isCode ? CODE : REGISTER)) {
    const token = isCode ? TOKENS[found.findIndex((group, at) => at && group)] : "";
    parts.push(text.slice(done, found.index));
    parts.push(token ? el("span", `ra-${token}`, found[0]) : register(found[0], view, tags));
    done = found.index + found[0].length;
  }
  return [...parts, text.slice(done)];
}

const tagOf = (name, view, tags) =>
  tags[name]?.find(([since, until]) => since <= view.now && view.now < until)?.[2];

function register(name, view, tags) {
  const element = el("span", "ra-register", name);
  element.dataset.register = name;
  if (name === view.about[0]) element.classList.add("ra-subject");
  if (view.family.has(name)) element.classList.add("ra-followed");
  if (tagOf(name, view, tags)) element.dataset.tag = tagOf(name, view, tags);
  return element;
}

// A frame's sentence, after a badge for its kind.
export function caption() {
  const [badge, sentence] = [el("span"), el("span", "ra-sentence")];
  const element = el("div", "ra-caption", badge, sentence);
  element.setAttribute("aria-live", "polite");
  function show(words, kind, style, view) {
    const text = `${SIGNS[style] ?? ""} ${kind}`.trim();
    if (badge.textContent !== text) badge.textContent = text;
    badge.className = `ra-kind ra-is-${style ?? ""}`;
    badge.hidden = !kind;
    sentence.replaceChildren(...linked(words, view));
  }
  return { element, show };
}

// All that decides how `linked` shows a text.
export function looks(text, view, tags = {}) {
  const state = (name) => [name === view.about[0], view.family.has(name), tagOf(name, view, tags)];
  return `${text} ${text.match(REGISTER)?.map(state)}`;
}

// Gives `parent` a child for each [key, make]. One whose key is unchanged stays, already laid out.
export function patch(parent, wanted) {
  const keys = new Set(wanted.map(([key]) => key));
  for (const child of [...parent.children]) if (!keys.has(child.raKey)) child.remove();
  let next = parent.firstChild;
  for (const [key, make] of wanted) {
    if (next?.raKey === key) next = next.nextSibling;
    else parent.insertBefore(Object.assign(make(), { raKey: key }), next);
  }
  while (parent.children.length > wanted.length) parent.lastChild.remove();
}

// Scrolls a box, and never the page, until a child is in sight.
export function reveal(box, child) {
  const [outer, inner] = [box.getBoundingClientRect(), child.getBoundingClientRect()];
  if (inner.top < outer.top + 20 || inner.bottom > outer.bottom - 20) {
    box.scrollTop += (inner.top + inner.bottom - outer.top - outer.bottom) / 2;
  }
  if (inner.left < outer.left || inner.right > outer.right) {
    box.scrollLeft += (inner.left + inner.right - outer.left - outer.right) / 2;
  }
}
