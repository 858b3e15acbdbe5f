
// Zooms into a timeline or a call tree along its time axis.

const svgElement = (tag, attributes) => setAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);
const numbers = (text) => text.split(" ").map(Number);

/** What a bar of this width has room for. */
function barLabel(name, width) {
  const letters = Math.floor((width - 6) / 7.4);
  const fitting = [name, name.split("::").at(-1)].find((label) => label.length <= letters);
  return fitting ?? (letters >= 5 ? `${name.slice(0, letters - 1)}…` : "");
}

function placeMark(mark, x, [left, right]) {
  const [from, to] = numbers(mark.dataset.time).map(x);
  const bar = mark.querySelector("rect");
  if (bar) {
    const [begin, end] = [from, to].map((edge) => Math.min(Math.max(edge, left - 2), right + 2));
    setAttributes(bar, { x: begin, width: Math.max(end - begin - 0.6, 0.75) });
    const label = setAttributes(mark.querySelector("text"), { x: (begin + end) / 2 });
    label.textContent = barLabel(hoverText(mark).split("\n")[0], end - begin);
  } else {
    const { points } = mark.querySelector("polyline");
    [points[0].x, points[1].x] = [from, to];
    mark.querySelector("circle").setAttribute("cx", to);
  }
}

/** An axis from `begin` to `end`, in the colours of the chart's own. */
function zoomedAxes(own, [begin, end], x, [left, right, top, bottom]) {
  const [grid, label] = [own.querySelector("polyline"), all("text", own).at(-1)];
  const line = all("polyline", own).find((it) => it.getAttribute("stroke") !== grid.getAttribute("stroke"));
  const least = ((end - begin) * 90) / (right - left);
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].map((factor) => factor * decade).find((step) => step >= least);
  const [unit, length] = timeUnit(end);
  const digits = Math.max(0, -Math.floor(Math.log10(step / length) + 1e-9));
  const axes = svgElement("g", { class: "zoomed-axes" });
  for (let tick = Math.ceil(begin / step); tick * step <= end; tick++) {
    const at = x(tick * step);
    const anchor = at < left + 30 ? "start" : at > right - 30 ? "end" : "middle";
    const text = setAttributes(label.cloneNode(), { x: at, "text-anchor": anchor });
    text.textContent = `${((tick * step) / length).toFixed(digits)} ${unit}`;
    axes.append(setAttributes(grid.cloneNode(), { points: `${at},${top} ${at},${bottom}` }), text);
  }
  axes.append(line.cloneNode());
  return axes;
}

function redraw(svg, view, isWhole) {
  const [marks, own] = [svg.querySelector(".zoom"), svg.querySelector(".axes")];
  const plot = numbers(marks.dataset.plot);
  const [left, right, top, bottom] = plot;
  const x = (time) => left + ((right - left) * (time - view[0])) / (view[1] - view[0]);
  for (const mark of marks.children) placeMark(mark, x, plot);
  if (!svg.querySelector("clipPath")) {
    // An element, since other renderers than a browser ignore a clip in CSS.
    const clip = svgElement("clipPath", { id: `clip-${all("clipPath").length}` });
    clip.append(svgElement("rect", { x: left, y: top, width: right - left, height: bottom - top }));
    marks.before(clip);
    marks.setAttribute("clip-path", `url(#${clip.id})`);
  }
  svg.querySelector(".zoomed-axes")?.remove();
  own.style.display = isWhole ? "" : "none";
  if (!isWhole) own.after(zoomedAxes(own, view, x, plot));
}

/** A drag picks a stretch, a click a bar, and the wheel zooms with Ctrl held and pans sideways. */
function listen(svg, zoom) {
  const [left, right, top, bottom] = numbers(svg.querySelector(".zoom").dataset.plot);
  const xOf = ({ clientX }) => Math.min(Math.max(new DOMPoint(clientX, 0).matrixTransform(svg.getScreenCTM().inverse()).x, left), right);
  const shareOf = (x) => (x - left) / (right - left);
  const selection = svgElement("rect", { class: "selection", y: top, height: bottom - top });
  let start = null;
  svg.onpointerdown = (event) => {
    if (event.button !== 0) return;
    start = { x: xOf(event), bar: event.target.closest("[data-time]") };
    svg.setPointerCapture(event.pointerId);
  };
  svg.onpointermove = (event) => {
    if (start) svg.append(setAttributes(selection, { x: Math.min(start.x, xOf(event)), width: Math.abs(xOf(event) - start.x) }));
  };
  svg.onpointercancel = () => ((start = null), selection.remove());
  svg.onpointerup = (event) => {
    if (start && Math.abs(xOf(event) - start.x) > 4) {
      zoom.toShares(...[start.x, xOf(event)].sort((a, b) => a - b).map(shareOf));
    } else if (start?.bar) {
      const [from, to] = numbers(start.bar.dataset.time);
      zoom.to(from - 0.1 * (to - from), to + 0.1 * (to - from));
    }
    svg.onpointercancel();
  };
  svg.onwheel = (event) => {
    const [at, factor, shift] = [shareOf(xOf(event)), 1.25 ** Math.sign(event.deltaY), event.deltaX / (right - left)];
    if (event.ctrlKey) zoom.toShares(at - at * factor, at + (1 - at) * factor);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) zoom.toShares(shift, 1 + shift);
    else return;
    event.preventDefault();
  };
}

for (const figure of all("figure:has(.zoom)")) {
  const drawings = all("svg", figure);
  const length = numbers(figure.querySelector(".zoom").dataset.plot)[4];
  let view = [0, length];
  const zoom = {
    to(from, to) {
      const width = Math.min(Math.max(to - from, 1e-5 * length), length);
      const begin = Math.min(Math.max((from + to - width) / 2, 0), length - width);
      view = [begin, begin + width];
      for (const svg of drawings) redraw(svg, view, width === length);
      for (const button of whenZoomed) button.disabled = width === length;
    },
    /** The shares are of what is in view. */
    toShares: (...shares) => zoom.to(...shares.map((share) => view[0] + share * (view[1] - view[0]))),
  };
  const button = (text, ariaLabel, onclick, disabled = true) => element("button", { ariaLabel, onclick, disabled }, text);
  const whenZoomed = [
    button("−", "Zoom out", () => zoom.toShares(-0.5, 1.5)),
    button("←", "Move left", () => zoom.toShares(-0.5, 0.5)),
    button("→", "Move right", () => zoom.toShares(0.5, 1.5)),
    button("Reset", "Show all", () => zoom.to(0, length)),
  ];
  const zoomIn = button("+", "Zoom in", () => zoom.toShares(0.25, 0.75), false);
  const hint = "Point at a bar for its figures. Click it, or drag, to zoom.";
  figure.querySelector("figcaption").before(element("div", { className: "controls" }, zoomIn, ...whenZoomed, hint));
  for (const svg of drawings) listen(svg, zoom);
}
