// What the browser tests look at. It works where the page's own script is off.

var every = (selector, within = document) => [...within.querySelectorAll(selector)];
var box = (element) => element.getBoundingClientRect();
var shown = (selector, within) => every(selector, within).filter((it) => it.checkVisibility() && box(it).height > 0.5);
var saying = (selector, text, within) => every(selector, within).find((it) => it.textContent === text);
var titled = (title) => saying(".title", title).parentElement;
var names = (title) => shown("tbody tr", titled(title)).map((row) => row.cells[0].textContent);
var openAll = () => every("details").forEach((fold) => (fold.open = true));
var frame = () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
var isOnScreen = (element) => element.checkVisibility() && box(element).top >= 0 && box(element).bottom <= innerHeight;

/** The first bar that shows with this name, and with these words in its hover text. */
var bar = (name, words = "") =>
  shown(".zoom g")
    .find((it) => [it.dataset.tip ?? it.textContent].every((text) => text.startsWith(`${name}\n`) && text.includes(words)))
    .querySelector("rect");

var pointOf = async (element, across) => {
  if (!isOnScreen(element)) element.scrollIntoView({ block: "center" });
  await frame();
  const { left, top, width, height } = box(element);
  return { x: left + across * width, y: top + height / 2 };
};

/** The texts of charts that are tiny, cover another, or leave their chart. */
var unreadable = () =>
  shown("figure svg").flatMap((svg) => {
    const [edges, texts] = [box(svg), shown("text", svg)];
    const boxes = texts.map(box);
    const meet = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
    const spills = (it) => it.left < edges.left - 1 || it.right > edges.right + 1 || it.top < edges.top - 1 || it.bottom > edges.bottom + 1;
    const isTiny = 12 * svg.getScreenCTM().a < 10;
    const bad = texts.filter((_, at) => isTiny || spills(boxes[at]) || boxes.some((other) => meet(boxes[at], other)));
    return bad.map((text) => `${svg.ariaLabel}: ${text.textContent}`);
  });

/** The titles of the tables that have a cell past the right edge. */
var cutOff = () =>
  shown(".table")
    .filter((table) => shown("td, th", table).some((cell) => box(cell).right > innerWidth + 0.5))
    .map((table) => table.querySelector(".title").textContent);

var brightness = (colour) => {
  const [red, green, blue] = colour.match(/\d+/g);
  return 0.3 * red + 0.59 * green + 0.11 * blue;
};
