// The data, and the one state that every view shows. The address holds it, so a view can be sent as a link.
const data = JSON.parse(byId("data").textContent);
const runs = data.runs;
const everyRun = runs.name.map((_, row) => row);
const rowOfName = new Map(runs.name.map((name, row) => [name, row]));
const DEFAULTS = {
  variable: "", color: "", log: "", aligned: "", every: "", off: "", run: "", search: "", kind: "", sort: "", page: "0",
  across: "0", up: data.columns.length > 1 ? "1" : "", box: "", cut: "", split: "0", names: "", named: "", output: "", what: "",
};
const EVERYTHING = { kind: "", search: "", off: "", box: "", run: "" };
// `state` is what is being drawn. It takes over `wanted` between drawings, so that it never changes during one.
let state = { ...DEFAULTS }, wanted = state;

const columnOf = name => data.variables.findIndex(each => each.name === name);
const chosenRow = () => rowOfName.get(state.run) ?? -1;
const isKind = (row, kind) => runs.kind[row].includes(kind);
const groupingKey = () => [state.cut, state.names, state.named];
const selectionKey = () => [state.search, state.kind, state.off, state.box, state.color, ...groupingKey()];

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  wanted = Object.fromEntries(Object.entries(DEFAULTS).map(([key, value]) => [key, given.get(key) ?? value]));
}

const address = () => "#" + new URLSearchParams(Object.entries(wanted).filter(([key, value]) => value !== DEFAULTS[key]));

function update(changes, replace = false) {
  const refilters = ["search", "kind", "off", "box", "sort"].some(key => key in changes);
  const odd = data.variables[runs.oddVariable[rowOfName.get(changes.run)]]?.name;
  wanted = { ...wanted, ...(refilters && { page: "0" }), ...(odd && { variable: odd, log: "" }), ...changes };
  // A frame in a notebook has no address of its own.
  if (location.protocol !== "about:" && address() !== (location.hash || "#")) history[replace ? "replaceState" : "pushState"](null, "", address());
  render();
}

// Tells whether any of the values differ from those of the last call under that name.
const lastSeen = new Map();
function changed(name, ...values) {
  const key = JSON.stringify(values), differs = lastSeen.get(name) !== key;
  lastSeen.set(name, key);
  return differs;
}
