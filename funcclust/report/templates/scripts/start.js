// Connects the controls to the state, and draws every view when that changes.
let drawing = Promise.resolve();

function showControls() {
  const shown = { ...state, variable: data.variables[variable()].name, log: isLog(), output: output() };
  for (const control of every("form [name]")) {
    if (control.type === "checkbox") control.checked = !!shown[control.name];
    else if (control.value !== shown[control.name]) control.value = shown[control.name];
  }
  byId("link").value = location.href.split("#")[0] + address();
}

function render() {
  document.body.setAttribute("aria-busy", "true");
  const turn = drawing = drawing.catch(reportError).then(async () => {
    if (turn !== drawing) return;
    state = wanted;
    regroup();
    rankVariables();
    showControls();
    await drawCards();
    await unpack(variable());
    if (changed("listed", selectionKey(), state.sort, variable())) listed = sorted(selectedRows());
    for (const draw of [showCounts, showBounds, drawTable, drawRun, drawCurves]) await draw();
    // A page that has just opened shows its first screen before it builds the plots further down.
    if (changed("opened")) await new Promise(done => setTimeout(done)).then(() => performance.mark("first screen"));
    await drawScatter("plane", "p0", "p1");
    if (data.columns.length) await drawScatter("inputs-plot", state.across, state.up);
    for (const draw of [drawTree, drawFixedCharts, drawWhatIf, drawSurrogate]) await draw();
    if (turn === drawing) document.body.setAttribute("aria-busy", "false");
  });
}

// The focus follows, so that the keyboard goes on from what is now in view.
async function goTo(id) {
  await drawing;
  const place = Object.assign(byId(id), { tabIndex: -1 });
  if (place.tagName === "DETAILS") place.open = true;
  place.scrollIntoView();
  place.focus({ preventScroll: true });
}

const showOnly = kept => update({ off: groups.filter(group => !kept(group)).join(","), run: "" });
const DOWNLOADS = { runs: downloadRuns, names: downloadNames, inputs: downloadInputs, suggested: downloadSuggested };
// What a click does, by the data attribute of its target.
const ACTIONS = {
  tick: (own, { checked }) => showOnly(group => group === +own ? checked : !wanted.off.split(",").includes(String(group))),
  only: own => (showOnly(group => group === +own), goTo("explore")),
  kind: kind => (update({ ...EVERYTHING, kind, ...(kind === "past-limit" && { variable: "" }) }), goTo("explore")),
  run: run => (update({ run }), goTo("explore")),
  clear: key => update(key ? { [key]: "" } : EVERYTHING),
  split: split => update({ split }),
  step: step => recut(+step),
  save: what => DOWNLOADS[what](),
  zoom,
};

function onClick(event) {
  const link = event.target.closest("a[href^='#']"), target = event.target.closest(Object.keys(ACTIONS).map(name => `[data-${name}]`).join());
  // The address holds the view, so a link to a section must not replace it.
  if (link) return event.preventDefault(), goTo(link.getAttribute("href").slice(1));
  for (const [name, value] of Object.entries(target?.dataset ?? {})) ACTIONS[name]?.(value, target);
}

function onInput({ target: { name, value, checked, type } }) {
  if (type === "range") followSliders();
  else if (type === "checkbox") update({ [name]: checked ? "1" : name === "log" ? "0" : "" });
  else if (name) update({ [name]: value, ...{ variable: { log: "" }, search: { run: "" }, kind: { run: "" } }[name] }, name === "search" && !!wanted.search);
}

for (const select of every("[name=color], [name=across], [name=up]")) select.append(...data.columns.map((column, i) => new Option(column.name, i)));
byId("inputs-figure").hidden = byId("view").elements.color.parentNode.hidden = !data.columns.length;
for (const form of document.forms) Object.assign(form, { onsubmit: event => event.preventDefault(), oninput: onInput });
for (const handle of handles) handle.onchange = () => update({ what: stopsNow().join(",") }, true);
byId("run-name").onchange = ({ target }) => giveName("named", state.run, target.value);
byId("link").onfocus = ({ target }) => target.select();
document.addEventListener("click", onClick);
addEventListener("hashchange", () => { readAddress(); render(); });
addEventListener("beforeprint", preparePrint);
// A table that is wider than the page says so, and can be scrolled from the keyboard.
const widths = new ResizeObserver(() => every(".wide").forEach(box => box.tabIndex = box.scrollWidth > box.clientWidth + 1 ? 0 : -1));
for (const table of every(".wide, .wide > *")) widths.observe(table);
document.documentElement.classList.add("scripted");
readAddress();
render();
