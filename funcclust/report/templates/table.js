"use strict";
const table = document.getElementById("run-table");
const body = table.tBodies[0];
const headers = Array.from(table.tHead.rows[0].cells);
const rows = Array.from(body.rows, row => ({ row, cells: Array.from(row.cells, cell => cell.textContent.trim()) }));
const [text, cluster, kind, shown] = ["filter", "cluster", "kind", "shown"].map(id => document.getElementById(id));
const natural = new Intl.Collator("en", { numeric: true });

function show() {
  const words = text.value.toLowerCase().split(/\s+/);
  const kept = rows.filter(({ row, cells }) => {
    const line = cells.join(" ").toLowerCase();
    return words.every(word => line.includes(word))
      && (!cluster.value || cells[1] === cluster.value)
      && row.dataset.kind.includes(kind.value);
  });
  body.replaceChildren(...kept.map(({ row }) => row));
  shown.value = `${kept.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")} rows`;
}

function sortBy(header, column) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  headers.forEach(other => other.removeAttribute("aria-sort"));
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const numeric = rows.every(({ cells }) => !Number.isNaN(Number(cells[column])));
  const compare = numeric ? (a, b) => a - b : natural.compare;
  // Empty cells stay last in both directions.
  rows.sort(({ cells: { [column]: a } }, { cells: { [column]: b } }) =>
    (a === "") - (b === "") || sign * compare(a, b));
  show();
}

headers.forEach((header, column) => header.addEventListener("click", () => sortBy(header, column)));
text.form.addEventListener("input", show);
text.form.addEventListener("submit", event => event.preventDefault());
show();
