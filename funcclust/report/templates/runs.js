// The table, the card of the chosen run, the controls, and the start of the page.
const PAGE_ROWS = 25, TABLE_INPUTS = 6;
const natural = new Intl.Collator("en", { numeric: true });
const extreme = place => row => { const value = headOf(row)?.[place]; return value === undefined || Number.isNaN(value) ? null : Number(value.toPrecision(12)); };

function tableColumns(most) {
  const name = data.variables[variable()].name;
  return [
    { title: "Run", text: true, value: row => runs.name[row] },
    { title: "Cluster", value: row => runs.cluster[row] < 0 ? null : runs.cluster[row] },
    { title: "Distance", value: row => runs.distance[row] },
    ...(data.clusters.length > 1 ? [{ title: "Clarity", value: row => runs.clarity[row] }] : []),
    { title: "Status", text: true, value: row => runs.kind[row].replaceAll(" ", ", ") },
    { title: `Lowest ${name}`, value: extreme(3) },
    { title: `Peak ${name}`, value: extreme(4) },
    ...data.columns.slice(0, most).map(column => ({ title: column.name, text: !!column.levels, span: spanOf(column), value: row => column.levels ? cellOf(column, row) : column.values[row] })),
    { title: "Remark", text: true, value: row => runs.remark[row] || null },
  ];
}

function sorted(rows) {
  const [place, way] = state.sort.split("~"), column = state.sort && tableColumns(TABLE_INPUTS)[place];
  if (!column) return rows;
  const sign = way === "down" ? -1 : 1, compare = column.text ? natural.compare : (a, b) => a - b, values = everyRun.map(column.value);
  // Empty cells stay last in both directions.
  return rows.toSorted((a, b) => (values[a] === null) - (values[b] === null) || (values[a] === null ? 0 : sign * compare(values[a], values[b])));
}

let listed = [];

function drawTable() {
  const columns = tableColumns(TABLE_INPUTS), table = byId("run-table"), [place, way] = state.sort.split("~");
  const last = Math.max(0, Math.ceil(listed.length / PAGE_ROWS) - 1), page = Math.max(0, Math.min(last, parseInt(state.page) || 0));
  if (changed("headings", variable(), state.sort)) {
    const focused = table.tHead.contains(document.activeElement);
    table.tHead.rows[0].replaceChildren(...columns.map((column, i) => {
      const cell = element("th", "", { className: column.text ? "" : "n" }), current = state.sort && +place === i;
      if (current) cell.setAttribute("aria-sort", way === "down" ? "descending" : "ascending");
      // Browsers leave buttons out of the headings that they repeat on paper.
      cell.append(
        element("button", column.title, { className: "screen", onclick: () => update({ sort: `${i}~${current && way !== "down" ? "down" : "up"}` }) }),
        element("span", column.title, { className: "paper" }),
      );
      return cell;
    }));
    if (focused) table.tHead.querySelector("[aria-sort] button")?.focus();
  }
  if (changed("rows", page, variable(), state.sort, selectionKey())) {
    table.tBodies[0].replaceChildren(...listed.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS).map(row => {
      const choose = () => {
        update({ run: runs.name[row] });
        byId("stage").scrollIntoView({ block: "start" });
      };
      const line = element("tr", "", { tabIndex: 0, onclick: choose, onkeydown: event => event.key === "Enter" && choose() });
      line.dataset.row = row;
      line.append(...columns.map(({ text, value, span }) => element("td", text ? value(row) ?? "" : number(value(row), span), { className: text ? "" : "n" })));
      return line;
    }));
  }
  for (const line of table.tBodies[0].rows) line.classList.toggle("chosen", +line.dataset.row === chosenRow());
  const first = page * PAGE_ROWS, shown = `Rows ${thousands(first + 1)} to ${thousands(Math.min(listed.length, first + PAGE_ROWS))} are shown.`;
  byId("shown").value = `${selectionInWords(listed.length)}${last ? " " + shown : ""}`;
  byId("place").textContent = `Page ${thousands(page + 1)} of ${thousands(last + 1)}`;
  byId("pages").hidden = !last;
  Object.assign(byId("previous"), { disabled: !page, onclick: () => update({ page: String(page - 1) }) });
  Object.assign(byId("next"), { disabled: page === last, onclick: () => update({ page: String(page + 1) }) });
}

function drawCard() {
  const row = chosenRow(), card = byId("card");
  card.hidden = row < 0;
  if (row < 0) return;
  const cluster = runs.cluster[row], { name, units } = data.variables[variable()], usual = data.clusters[cluster]?.ranges[variable()];
  const span = ends => ends[0] === null ? "" : ` (${[...new Set(ends.map(number))].join(" to ")} in its cluster)`;
  const [low, high] = [3, 4].map(place => `${number(extreme(place)(row))} ${units}`.trim());
  const values = !slotOfRow.has(row) ? "This page does not hold its curve."
    : extreme(3)(row) === null ? `It has no values of ${name}.`
      : `Its lowest ${name} is ${low}${usual ? span(usual[0]) : ""}, and its peak is ${high}${usual ? span(usual[1]) : ""}.`;
  const heading = element("p");
  heading.append(
    element("strong", runs.name[row]), `, in red: ${cluster < 0 ? "" : `cluster ${data.clusters[cluster].title}, `}${runs.kind[row].replaceAll(" ", ", ")}. `,
    element("button", "Close", { className: "link screen", onclick: () => update({ run: "" }) }),
  );
  const inputs = data.columns.slice(0, 30).map(column => `${column.name} = ${cellOf(column, row) || "missing"}`).join(", ");
  card.replaceChildren(heading, ...[runs.remark[row], values, inputs].filter(Boolean).map(text => element("p", text)));
}

function download() {
  const columns = tableColumns(Infinity);
  // An apostrophe keeps a spreadsheet from running text as a formula.
  const cell = value => typeof value !== "string" ? value ?? ""
    : `"${(/^(\s*[=+\-@]|[\t\r])/.test(value) && Number.isNaN(Number(value)) ? "'" + value : value).replaceAll('"', '""')}"`;
  const table = [columns.map(column => column.title), ...listed.map(row => columns.map(column => column.value(row)))];
  const file = new Blob(["\ufeff", ...table.map(cells => cells.map(cell).join(",") + "\r\n")], { type: "text/csv" });
  element("a", "", { href: URL.createObjectURL(file), download: "runs.csv" }).click();
}

function showControls() {
  const view = byId("view").elements, off = hiddenClusters();
  view.variable.value = variable();
  view.log.checked = isLog();
  for (const name of ["aligned", "every"]) view[name].checked = !!state[name];
  for (const name of ["color", "search", "kind", "across", "up"]) {
    const control = document.querySelector(`[name=${name}]`);
    if (control.value !== state[name]) control.value = state[name];
  }
  for (const box of document.querySelectorAll("[data-cluster]")) box.checked = !off.has(+box.dataset.cluster);
}

let drawing = Promise.resolve();

function render() {
  document.body.setAttribute("aria-busy", "true");
  const turn = drawing = drawing.catch(reportError).then(async () => {
    if (turn !== drawing) return;
    state = wanted;
    showControls();
    await unpack(variable());
    if (changed("listed", selectionKey(), state.sort, variable())) listed = sorted(selectedRows());
    drawTable();
    drawCard();
    await drawCurves(listed);
    byId("picture").hidden = true;
    await drawScatter("plane", "p0", "p1", listed);
    if (data.columns.length) await drawScatter("inputs-plot", state.across, state.up, listed);
    await drawCharts();
    if (turn === drawing) document.body.setAttribute("aria-busy", "false");
  });
}

function connect() {
  for (const name of ["color", "across", "up"]) {
    const options = data.columns.map((column, i) => element("option", column.name, { value: i }));
    document.querySelector(`[name=${name}]`).append(...options, ...(name === "up" ? [element("option", "cluster", { value: "" })] : []));
  }
  byId("inputs-figure").hidden = byId("view").elements.color.parentNode.hidden = !data.columns.length;
  for (const form of document.forms) {
    form.onsubmit = event => event.preventDefault();
    form.oninput = ({ target: { name, value, checked, type } }) => {
      if (name === "variable") update({ variable: data.variables[value].name, log: "" });
      else if (type === "checkbox") update({ [name]: checked ? "1" : name === "log" ? "0" : "" });
      else update({ [name]: value, ...(form.id === "filters" ? { run: "" } : {}) }, name === "search" && !!wanted.search);
    };
  }
  const allBut = kept => data.clusters.map((_, cluster) => cluster).filter(cluster => !kept(cluster)).join(",");
  document.addEventListener("click", ({ target: { dataset, checked } }) => {
    const off = new Set(wanted.off.split(","));
    if (dataset.cluster) update({ off: allBut(cluster => cluster === +dataset.cluster ? checked : !off.has(String(cluster))), run: "" });
    if (dataset.only) update({ off: allBut(cluster => cluster === +dataset.only), run: "" });
    if (dataset.kind) update({ kind: dataset.kind, search: "", off: "", box: "", run: "" });
    if (dataset.run) update({ run: dataset.run });
    if (dataset.run) byId("stage").scrollIntoView({ block: "start" });
  });
  byId("reset").onclick = () => update({ kind: "", search: "", off: "", box: "", run: "" });
  byId("download").onclick = download;
  addEventListener("hashchange", () => { readAddress(); render(); });
  addEventListener("beforeprint", preparePrint);
  matchMedia("print").addEventListener("change", event => event.matches && preparePrint());
  dark.addEventListener("change", render);
}

document.documentElement.classList.add("scripted");
connect();
readAddress();
render();
