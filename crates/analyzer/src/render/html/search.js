
// Finds functions, regions and call sites in every long table and tree. Enter goes from one row to the next.

const searchable = all("[data-brief], .tree");

/** Leaves the rows of `table` that hold `query`, with their callers and callees, and returns the former. */
function filter(table, query) {
  const rows = dataRows(table);
  // The headline names a call site as "MPI_Send from exchange", and its row has the two in different cells.
  const parts = query.split(" from ");
  const texts = (row) => all("td:not(.n)", row).map((cell) => cell.textContent.toLowerCase());
  const found = rows.filter((row) => query && parts.every((part) => texts(row).some((text) => text.includes(part))));
  const matches = new Set(found);
  const kept = new Set(found);
  const callers = [];
  for (const row of table.matches(".tree") ? rows : []) {
    callers.length = depth(row);
    if (matches.has(row)) callers.forEach((caller) => kept.add(caller));
    if (callers.some((caller) => matches.has(caller))) kept.add(row);
    callers.push(row);
  }
  prepareToHide(table);
  // A table with nothing to show stays as it is.
  for (const row of rows) row.classList.toggle("filtered", found.length > 0 && !kept.has(row));
  table.classList.toggle("searched", found.length > 0);
  refold(table);
  return found;
}

const nameOf = (row) => row.querySelector(".name").textContent.toLowerCase();

if (searchable.length > 0) {
  const field = element("input", { type: "search", placeholder: "Find a name", ariaLabel: "Find a name" });
  const status = element("output");
  const form = element("form", { className: "search", role: "search" }, field, status);
  let [found, place] = [[], 0];
  const show = (next) => {
    found[place]?.classList.remove("found");
    place = next;
    if (!found[place]) return;
    status.value = `${place + 1} of ${whole(found.length)}${found.length > 1 ? "; Enter for the next" : ""}`;
    found[place].classList.add("found");
    openFoldsAround(found[place]);
    found[place].scrollIntoView({ block: "center" });
  };
  field.oninput = () => {
    const query = field.value.trim().toLowerCase();
    found[place]?.classList.remove("found");
    found = searchable.flatMap((table) => filter(table, query));
    found.sort((a, b) => (nameOf(b) === query) - (nameOf(a) === query));
    status.value = query && "No row of this page has that.";
    show(0);
  };
  form.onsubmit = (event) => (event.preventDefault(), show((place + 1) % (found.length || 1)));
  document.querySelector(".brand").after(form);
}
