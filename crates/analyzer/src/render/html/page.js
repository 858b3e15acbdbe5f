// What the other scripts share, and the page's folds, hover texts and downloads. Every figure comes
// from the analyzer: the scripts only pick, order and draw.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

/** Text becomes a text node, never markup. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const whole = (number) => number.toLocaleString("en-US");

function timeUnit(time) {
  const units = [["s", 1], ["ms", 1e-3], ["µs", 1e-6]];
  return units.find(([, length]) => time === 0 || time >= 0.9995 * length) ?? ["ns", 1e-9];
}

/** As the analyzer writes a time. */
function seconds(time) {
  const [unit, length] = timeUnit(time);
  const value = time / length;
  const digits = value === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : value >= 0.9995 ? 2 : 3;
  return `${digits ? value.toFixed(digits) : whole(Math.round(value))} ${unit}`;
}

function openFoldsAround(inner) {
  for (let outer = inner; outer; outer = outer.parentElement) if (outer.matches("details")) outer.open = true;
}

for (const link of all("nav a")) {
  const target = document.getElementById(link.hash.slice(1));
  link.onclick = () => openFoldsAround(target);
  if (target.matches(".section > div")) {
    target.parentElement.ontoggle = () => link.parentElement.classList.toggle("open", target.parentElement.open);
  }
}

let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = all("details:not([open])");
  for (const fold of openedForPrint) fold.open = true;
});
addEventListener("afterprint", () => openedForPrint.forEach((fold) => (fold.open = false)));

/** Takes over an SVG title, which the browser would show late and a touch screen never. */
function hoverText(shape) {
  const title = shape.querySelector(":scope > title");
  if (title) shape.dataset.tip = title.textContent;
  title?.remove();
  return shape.dataset.tip;
}

const tooltip = document.body.appendChild(element("div", { className: "tooltip", hidden: true }));
function showTooltip({ target, clientX, clientY }) {
  const shape = target.closest("[data-tip], g:has(> title)");
  tooltip.hidden = !shape;
  if (!shape) return;
  tooltip.textContent = hoverText(shape);
  tooltip.style.left = 0;
  const { width, height } = tooltip.getBoundingClientRect();
  tooltip.style.left = `${Math.max(8, Math.min(clientX + 12, innerWidth - width - 24))}px`;
  tooltip.style.top = `${clientY + height + 24 < innerHeight ? clientY + 18 : clientY - height - 10}px`;
}
document.addEventListener("pointermove", showTooltip);
document.addEventListener("pointerdown", showTooltip);
document.addEventListener("scroll", () => (tooltip.hidden = true));

// A page that was sent on its own has no files beside it, so a chart is saved from the page.
for (const link of all("figure:has(.wide) a[download]")) {
  link.onclick = () => {
    const svg = link.closest("figure").querySelector(".wide svg").cloneNode(true);
    const [x, y, width, height] = ["x", "y", "width", "height"].map((name) => svg.querySelector(".frame rect").getAttribute(name));
    setAttributes(svg, { viewBox: `${x} ${y} ${width} ${height}`, width, height });
    link.href = URL.createObjectURL(new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" }));
  };
}

function setAttributes(shape, attributes) {
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  return shape;
}
