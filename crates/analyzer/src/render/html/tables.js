
// Sorting, and the rows that a long table or a tree folds away.

const dataRows = (table) => [...table.querySelector("tbody").rows].filter((row) => !row.matches(".by-rank"));
const depth = (row) => Number(row?.dataset.depth ?? -1);
const toggleOf = (row) => row.querySelector("td > button");

function setFolded(row, isFolded) {
  if (row.classList.contains("folded") === isFolded) return;
  row.classList.toggle("folded", isFolded);
  row.querySelector(".name").hidden = isFolded && "until-found";
}

/** Hiding many rows in place takes a browser quadratic time, so they are laid out afresh. */
function prepareToHide(table) {
  const body = table.querySelector("tbody");
  if (all("tr:not(.folded, .filtered)", body).length < 300) return;
  const focused = document.activeElement;
  body.parentNode.append(body);
  focused.focus({ preventScroll: true });
}

/** Folds what the table's state asks for. While a search filters the rows, it decides instead. */
function refold(table) {
  prepareToHide(table);
  const rows = dataRows(table);
  const isFiltered = table.matches(".searched");
  if (table.matches(".tree")) {
    let foldedAt = Infinity;
    for (const row of rows) {
      setFolded(row, !isFiltered && depth(row) > foldedAt);
      if (depth(row) <= foldedAt) foldedAt = toggleOf(row)?.ariaExpanded === "false" ? depth(row) : Infinity;
    }
  } else if (table.dataset.brief) {
    const shown = isFiltered || table.matches(".whole") ? Infinity : Number(table.dataset.brief);
    rows.forEach((row, place) => setFolded(row, place >= shown));
    const more = table.querySelector(".more");
    more.hidden = isFiltered || rows.length <= table.dataset.brief;
    more.textContent = table.matches(".whole") ? "Show fewer rows" : `Show all ${whole(rows.length)} rows`;
  }
  for (const chart of all(":is(.folded, .filtered) + .by-rank", table)) chart.remove();
}

function callersOf(row) {
  const callers = [];
  for (let above = row; above && depth(callers.at(-1) ?? row) > 0; above = above.previousElementSibling) {
    if (depth(above) < depth(callers.at(-1) ?? row)) callers.push(above);
  }
  return callers;
}

function unfold(row) {
  const table = row.closest(".table");
  if (!table.matches(".tree")) return setFolded(row, false);
  for (const caller of callersOf(row)) toggleOf(caller).ariaExpanded = true;
  refold(table);
}

// Numbers sort from the largest first. Cells with no value sort by their text, and come last.
function sortBy(header) {
  const before = header.ariaSort ?? (header.matches(".n") ? "ascending" : "descending");
  for (const other of header.parentNode.cells) other.ariaSort = null;
  header.ariaSort = before === "ascending" ? "descending" : "ascending";
  const direction = header.ariaSort === "ascending" ? 1 : -1;
  const collator = new Intl.Collator(undefined, { numeric: true });
  const compare = (rowA, rowB) => {
    const [a, b] = [rowA, rowB].map((row) => row.cells[header.cellIndex]);
    const [hasA, hasB] = [a, b].map((cell) => "value" in cell.dataset);
    if (hasA !== hasB) return hasB - hasA;
    return direction * (hasA ? a.dataset.value - b.dataset.value : collator.compare(a.textContent, b.textContent));
  };
  const table = header.closest(".table");
  table.querySelector("tbody").replaceChildren(...dataRows(table).sort(compare));
  refold(table);
}

for (const header of all(".sortable th")) {
  header.replaceChildren(element("button", { title: "Sort", onclick: () => sortBy(header) }, header.textContent));
}

for (const table of all("[data-brief]")) {
  const onclick = () => (table.classList.toggle("whole"), refold(table));
  table.querySelector(".scroll").after(element("button", { className: "more", onclick }));
  refold(table);
}

document.documentElement.classList.remove("loading");

// A tree starts with the way to its longest paths open: the first caller at each level.
for (const table of all(".tree")) {
  let nextLevel = 0;
  for (const row of dataRows(table)) {
    if (depth(row) < nextLevel) nextLevel = Infinity;
    if (depth(row.nextElementSibling) <= depth(row)) continue;
    const isOpen = depth(row) === nextLevel;
    if (isOpen) nextLevel += 1;
    const toggle = element("button", { ariaLabel: "Fold or unfold", ariaExpanded: isOpen });
    toggle.onclick = () => ((toggle.ariaExpanded = toggle.ariaExpanded === "false"), refold(table));
    row.cells[0].prepend(toggle);
  }
  refold(table);
}

document.addEventListener("beforematch", ({ target }) => unfold(target.closest("tr")));
