// Builds HTML and SVG elements. Text only goes into text nodes, so no label can become markup.

const data = JSON.parse(document.getElementById("data").textContent);
const looks = new Map(data.looks.map(([label, colour, dashes, shape]) => [label, { colour, dashes, shape }]));

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const plain = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const compact = new Intl.NumberFormat("en", { maximumSignificantDigits: 4, notation: "compact" });

function format(value) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e12)) return value.toExponential(1);
  return (size >= 1e5 ? compact : plain).format(value || 0).replace("-", "−");
}

const outline = (points) => `M${points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join("L")}`;

function marker(look, x, y, size = 4) {
  const corners = look.shape.map(([right, up]) => [x + size * right, y - size * up]);
  return svg("path", { d: `${outline(corners)}Z`, fill: look.colour });
}

function stroke(look, d) {
  const dashes = look.dashes.map((length) => 2 * length).join(" ") || null;
  return svg("path", { d, fill: "none", stroke: look.colour, "stroke-width": 2, "stroke-dasharray": dashes, "stroke-linejoin": "round" });
}

function legendKey(label) {
  const look = looks.get(label);
  return svg("svg", { class: "key", width: 26, height: 12, "aria-hidden": true }, look && [stroke(look, "M0,6H26"), marker(look, 13, 6, 4.5)]);
}

function choice(name, options, state, redraw) {
  const onchange = (event) => { state[name] = event.target.value; redraw(); };
  const items = options.map(([value, text]) => html("option", { value, selected: value === state[name] ? "" : null }, text));
  return options.length > 1 && html("select", { name, "aria-label": name, onchange }, items);
}

function checkbox(name, state, redraw) {
  const onchange = (event) => { state[name] = event.target.checked; redraw(); };
  return html("label", {}, html("input", { type: "checkbox", name, checked: state[name] ? "" : null, onchange }), name);
}
