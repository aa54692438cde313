// Boxes and arrows at given places. They are built once, and only their badges change.
import { el, reveal } from "./dom.js";

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function arrow(points) {
  const [[x0, y0], [x1, y1]] = points.slice(-2);
  const angle = (Math.atan2(y1 - y0, x1 - x0) * 180) / Math.PI;
  const transform = `translate(${x1},${y1}) rotate(${angle})`;
  return [
    svg("polyline", { points: points.join(" ") }),
    svg("path", { d: "M0,0 L-8,-4 L-8,4 Z", transform }),
  ];
}

export function graph() {
  const body = el("div", "ra-body ra-graph");
  const extra = el("span", "ra-legend");
  let built, items;

  function build(pane) {
    const [width, height] = pane.node_size;
    const edges = new Map();
    for (const [key, points] of pane.edges) edges.set(key, [...(edges.get(key) ?? []), points]);
    items = new Map();
    for (const [key, lines] of edges) {
      const [x, y] = lines[0][0];
      const text = svg("text", { x: x + 8, y: y + 17 });
      const group = svg("g", {}, ...lines.flatMap(arrow), text);
      items.set(key, { group, text, kind: "ra-edge", prefix: `${key} ` });
    }
    for (const [key, x, y, label, note] of pane.nodes) {
      const text = svg("text", { x, y: y + 13, class: "ra-small" });
      const box = svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 5 });
      const name = svg("text", { x, y: y - 3 }, label, svg("tspan", { class: "ra-small" }, ` ${note}`));
      items.set(key, { group: svg("g", {}, box, name, text), text, kind: "ra-node", prefix: "" });
    }
    const points = [...pane.nodes.map(([, x, y]) => [x + width / 2, y + height / 2])];
    for (const [, line] of pane.edges) points.push(...line);
    const reach = (axis) => points.reduce((most, point) => Math.max(most, point[axis]), 0) + 30;
    const picture = svg("svg", { width: reach(0), height: reach(1), role: "img" });
    picture.setAttribute("aria-label", pane.title);
    for (const { group } of items.values()) picture.append(group);
    body.replaceChildren(picture);
    extra.replaceChildren(
      ...pane.legend.map(([style, words]) => el("span", "", el("i", `ra-is-${style}`), words)),
    );
    built = pane;
  }

  function update(pane, cue, view) {
    if (built !== pane) build(pane);
    const badges = new Map();
    for (const [key, style, words, since, until] of pane.badges) {
      if (since <= view.now && view.now < until) badges.set(key, [style, words]);
    }
    for (const [key, item] of items) {
      const [style, words] = badges.get(key) ?? ["muted", ""];
      const classes = `${item.kind} ra-is-${style}${key === cue.at ? " ra-marked" : ""}`;
      if (item.state === classes + words) continue;
      item.state = classes + words;
      item.group.setAttribute("class", classes);
      item.text.textContent = item.prefix + words;
    }
    if (items.has(cue.at)) reveal(body, items.get(cue.at).text);
  }

  return { body, extra, update };
}
