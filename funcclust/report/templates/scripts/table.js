// The table of the selected runs. Its controls are plain buttons, so the browser handles every key.
const PAGE_ROWS = 25, TABLE_INPUTS = 6;
const natural = new Intl.Collator("en", { numeric: true });

function extremeOf(row, side) {
  const value = headOf(row, variable())?.[side];
  return value === undefined || Number.isNaN(value) ? null : Number(value.toPrecision(12));
}

function tableColumns(most) {
  const name = data.variables[variable()].name;
  return [
    { title: "Run", text: true, value: row => runs.name[row] },
    { title: "Cluster", value: row => groupOfRow[row] < 0 ? null : groupOfRow[row] },
    { title: "Distance", value: row => runs.distance[row] },
    ...(FOUND > 1 ? [{ title: "Clarity", value: row => runs.clarity[row] }] : []),
    { title: "Status", text: true, value: row => runs.kind[row].replaceAll(" ", ", ") },
    { title: `Lowest ${name}`, value: row => extremeOf(row, TROUGH) },
    { title: `Peak ${name}`, value: row => extremeOf(row, PEAK) },
    ...data.columns.slice(0, most).map((column, i) => ({ title: column.name, text: !!column.levels, span: spans[i], value: row => column.levels ? cellOf(column, row) : column.values[row] })),
    ...(state.names || state.named || data.names.some(Boolean) ? [{ title: "Name", text: true, value: nameOfRow }] : []),
    { title: "Remark", text: true, value: row => runs.remark[row] || null },
  ];
}

function sorted(rows) {
  const [place, way] = state.sort.split("~"), column = tableColumns(TABLE_INPUTS)[parseInt(place)];
  if (!column) return rows;
  const sign = way === "down" ? -1 : 1, compare = column.text ? natural.compare : (a, b) => a - b, values = everyRun.map(column.value);
  // Empty cells stay last in both directions.
  return rows.toSorted((a, b) => (values[a] === null) - (values[b] === null) || (values[a] === null ? 0 : sign * compare(values[a], values[b])));
}

function drawHeadings(head, columns) {
  const [place, way] = state.sort.split("~"), focused = head.contains(document.activeElement);
  head.rows[0].replaceChildren(...columns.map((column, i) => {
    const cell = element("th", "", { className: column.text ? "" : "n" }), current = parseInt(place) === i;
    if (current) cell.setAttribute("aria-sort", way === "down" ? "descending" : "ascending");
    // Browsers leave buttons out of the headings that they repeat on paper.
    cell.append(
      element("button", column.title, { className: "screen", onclick: () => update({ sort: `${i}~${current && way !== "down" ? "down" : "up"}` }) }),
      element("span", column.title, { className: "paper" }),
    );
    return cell;
  }));
  if (focused) head.querySelector("[aria-sort] button")?.focus();
}

function drawTable() {
  const columns = tableColumns(TABLE_INPUTS), table = byId("run-table");
  const last = Math.max(0, Math.ceil(listed.length / PAGE_ROWS) - 1), page = clamp(parseInt(state.page) || 0, 0, last), first = page * PAGE_ROWS;
  if (changed("headings", columns.map(column => column.title), state.sort)) drawHeadings(table.tHead, columns);
  if (changed("rows", page, variable(), state.sort, selectionKey())) {
    table.tBodies[0].replaceChildren(...listed.slice(first, first + PAGE_ROWS).map(row => {
      const line = element("tr");
      line.dataset.run = runs.name[row];
      line.append(...columns.map(({ text, value, span }) => element("td", text ? value(row) ?? "" : number(value(row), span), { className: text ? "" : "n" })));
      line.firstChild.replaceChildren(runButton(runs.name[row]));
      return line;
    }));
  }
  for (const line of table.tBodies[0].rows) line.classList.toggle("chosen", line.dataset.run === state.run);
  byId("shown").value = selectionInWords() + (last ? ` Rows ${thousands(first + 1)} to ${thousands(Math.min(listed.length, first + PAGE_ROWS))} are shown.` : "");
  byId("place").textContent = `Page ${thousands(page + 1)} of ${thousands(last + 1)}`;
  byId("pages").hidden = !last;
  for (const [id, to] of [["previous", Math.max(0, page - 1)], ["next", Math.min(last, page + 1)]]) {
    Object.assign(byId(id), { ariaDisabled: String(to === page), onclick: () => update({ page: String(to) }) });
  }
}

function downloadRuns() {
  const columns = tableColumns(Infinity);
  download("runs.csv", [columns.map(column => column.title), ...listed.map(row => columns.map(column => column.value(row)))]);
}
