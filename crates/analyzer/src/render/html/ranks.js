
// A click on a region's name draws it rank by rank, below its row.

/** `groups` are each a first rank, a last rank, and a time: its mean, maximum, slowest rank and minimum. */
function rankBars(title, groups) {
  const spreads = groups.map(([first, last, [mean, max = mean, slowest = first, min = mean]]) => ({ first, last, mean, max, slowest, min }));
  const top = spreads.reduce((a, b) => (b.max > a.max ? b : a));
  const [lowest, ranks] = [spreads[0].first, spreads.at(-1).last + 1 - spreads[0].first];
  const percent = (part, total) => `${total && (100 * part) / total}%`;
  const bars = spreads.map(({ first, last, mean, max, slowest, min }) => {
    const bar = element("div");
    const size = last + 1 - first;
    const gap = groups.length > 64 ? 0 : `max(0.5px, ${percent(0.5 * size, ranks)} - 2rem)`;
    Object.assign(bar.style, { left: percent(first - lowest, ranks), width: percent(size, ranks), paddingInline: gap });
    bar.style.setProperty("--mean", percent(mean, top.max));
    bar.style.setProperty("--max", percent(max, top.max));
    bar.dataset.tip =
      size === 1
        ? `rank ${first}\n${seconds(mean)}`
        : `ranks ${first}-${last}\nmean ${seconds(mean)}, from ${seconds(min)} to ${seconds(max)} (rank ${slowest})`;
    return bar;
  });
  return [
    ends(element("b", {}, title), `at most ${seconds(top.max)}, on rank ${top.slowest}`),
    element("div", { className: "bars" }, ...bars),
  ];
}

const ends = (...parts) => element("div", { className: "ends" }, ...parts.map((part) => element("span", {}, part)));

function toggleRanks(cell) {
  const row = cell.parentElement;
  if (row.nextElementSibling?.matches(".by-rank")) return row.nextElementSibling.remove();
  const groups = JSON.parse(cell.dataset.byRank);
  const series = (place) => groups.map((group) => [group[0], group[1], group[place]]);
  const isGrouped = groups.some(([first, last]) => first < last);
  const chart = element(
    "div",
    {},
    ...rankBars("exclusive time", series(2)),
    ...(groups[0][3] ? rankBars("inclusive time", series(3)) : []),
    ends(`rank ${groups[0][0]}`, isGrouped ? "a bar is the mean of several ranks, and its pale top their maximum" : "", `rank ${groups.at(-1)[1]}`),
  );
  row.after(element("tr", { className: "by-rank" }, element("td", { colSpan: row.cells.length }, chart)));
}

for (const cell of all("[data-by-rank]")) {
  const name = cell.querySelector(".name");
  name.replaceChildren(element("button", { title: "Show it rank by rank", onclick: () => toggleRanks(cell) }, ...name.childNodes));
}

for (const footnote of all(".table:has([data-by-rank]) .aside")) {
  footnote.append(element("span", { className: "hint" }, " Click a name to see it rank by rank."));
}
