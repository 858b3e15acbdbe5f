"use strict";

// Cells with a value sort by it. The others sort by their text, and come last either way.
function sortBy(header) {
  const ascending = header.getAttribute("aria-sort") !== "ascending";
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  const body = header.closest("table").tBodies[0];
  const direction = ascending ? 1 : -1;
  const compare = (rowA, rowB) => {
    const [a, b] = [rowA, rowB].map((row) => row.cells[header.cellIndex]);
    const [hasA, hasB] = [a, b].map((cell) => "value" in cell.dataset);
    if (hasA !== hasB) return hasB - hasA;
    if (hasA) return direction * (a.dataset.value - b.dataset.value);
    return direction * a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
  };
  body.append(...[...body.rows].sort(compare));
}

const depth = (row) => (row ? Number(row.dataset.depth) : -1);
const isFolded = (row) => row.querySelector("[aria-expanded=false]") !== null;

function hideFolded(rows) {
  let foldedAt = Infinity;
  for (const row of rows) {
    row.hidden = depth(row) > foldedAt;
    if (!row.hidden) foldedAt = isFolded(row) ? depth(row) : Infinity;
  }
}

// A tree starts with the way to its longest paths open: the first child at each level.
function makeFolding(rows) {
  let onLongestPath = true;
  for (const row of rows) {
    const hasChildren = depth(row.nextElementSibling) > depth(row);
    onLongestPath &&= hasChildren;
    if (!hasChildren) continue;
    const toggle = document.createElement("button");
    toggle.setAttribute("aria-label", "Fold or unfold");
    toggle.setAttribute("aria-expanded", onLongestPath);
    toggle.onclick = () => {
      toggle.setAttribute("aria-expanded", isFolded(row));
      hideFolded(rows);
    };
    row.cells[0].prepend(toggle);
  }
  hideFolded(rows);
}

for (const header of document.querySelectorAll(".sortable th")) header.onclick = () => sortBy(header);
for (const body of document.querySelectorAll(".tree tbody")) makeFolding([...body.rows]);
