// The data, and the one selection that every view shows. The address holds it, so a view can be sent as a link.
const data = JSON.parse(document.getElementById("data").textContent);
const runs = data.runs;
const everyRun = runs.name.map((_, row) => row);
const rowOfName = new Map(runs.name.map((name, row) => [name, row]));
const byId = id => document.getElementById(id);
const DEFAULTS = {
  variable: data.variables[data.variable].name, color: "", log: "", aligned: "", every: "", off: "", run: "",
  search: "", kind: "", box: "", sort: "", page: "0", across: "0", up: data.columns.length > 1 ? "1" : "",
};
// `state` is what is being drawn. It takes over `wanted` between drawings, so that it never changes during one.
let state = { ...DEFAULTS }, wanted = state;

function element(tag, text = "", properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

// `span` is the range of the values beside this one, which its digits must tell apart.
function number(value, span = 0) {
  if (value === null || Number.isNaN(value)) return "";
  const size = Math.abs(value), digits = span > 0 ? Math.min(15, Math.max(4, 3 + Math.ceil(Math.log10(size / span)))) : 4;
  if (size && (size < 1e-3 || size >= 1e7)) return Number(value.toPrecision(digits)).toExponential();
  return String(Number.isInteger(value) || size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

const thousands = count => count.toLocaleString("en");
const variable = () => Math.max(0, data.variables.findIndex(each => each.name === state.variable));
const isLog = () => state.log ? state.log === "1" : data.variables[variable()].log;
const hiddenClusters = () => new Set(state.off.split(",").filter(Boolean).map(Number));
const chosenRow = () => rowOfName.get(state.run) ?? -1;
const cellOf = (column, row) => column.levels ? column.levels[column.values[row]] : number(column.values[row], spanOf(column));
const spanOf = column => column.range ? column.range[1] - column.range[0] : 0;
const boxedColumn = name => ({ p0: data.plane[0], p1: data.plane[1], "": { values: runs.cluster } })[name] ?? data.columns[name];

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  wanted = Object.fromEntries(Object.entries(DEFAULTS).map(([key, value]) => [key, given.get(key) ?? value]));
  const [across, up, ...ends] = wanted.box.split("~");
  if (!boxedColumn(across) || !boxedColumn(up) || ends.length !== 4 || ends.some(isNaN)) wanted.box = "";
}

function update(changes, replace = false) {
  const refilters = ["search", "kind", "off", "box", "sort"].some(key => key in changes);
  const odd = rowOfName.has(changes.run) && data.variables[runs.oddVariable[rowOfName.get(changes.run)]]?.name;
  if (odd && odd !== wanted.variable) changes = { ...changes, variable: odd, log: "" };
  wanted = { ...wanted, ...(refilters ? { page: "0" } : {}), ...changes };
  // A frame in a notebook has no address of its own.
  if (location.protocol !== "about:") {
    const hash = "#" + new URLSearchParams(Object.entries(wanted).filter(([key, value]) => value !== DEFAULTS[key]));
    if (hash !== (location.hash || "#")) history[replace ? "replaceState" : "pushState"](null, "", hash);
  }
  render();
}

// A word with a digit is sought in names and labels, as a whole number: 31 finds run_031, but not run_310.
function matcher(search) {
  const labels = data.columns.filter(column => column.levels);
  const text = search.trim().toLowerCase();
  if (/\d/.test(text) && runs.name.some(name => name.toLowerCase() === text)) return row => runs.name[row].toLowerCase() === text;
  const tests = text.split(/\s+/).filter(Boolean).map(word => {
    const escaped = word.replace(/[^\w]/g, mark => mark.charCodeAt(0) < 128 ? "\\" + mark : mark);
    const pattern = new RegExp(escaped.replace(/\d+/g, digits => `(?<!\\d)0*${digits.replace(/^0+(?=\d)/, "")}(?!\\d)`), "i");
    const inLabels = labels.map(column => column.levels.map(level => pattern.test(level)));
    const inWords = row => word === "run" || pattern.test(runs.kind[row] + (word.endsWith("s") ? "s " : " ") + runs.remark[row]);
    const numbered = /\d/.test(word);
    return row => pattern.test(runs.name[row]) || (!numbered && inWords(row))
      || (!/^\d+$/.test(word) && labels.some((column, i) => inLabels[i][column.values[row]]));
  });
  return row => tests.every(test => test(row));
}

function selectedRows() {
  const off = hiddenClusters(), matches = matcher(state.search);
  const [across, up, left, right, low, high] = state.box.split("~");
  const xs = state.box && boxedColumn(across)?.values, ys = state.box && boxedColumn(up)?.values;
  const inBox = row => xs[row] !== null && ys[row] !== null && xs[row] >= +left && xs[row] <= +right && ys[row] >= +low && ys[row] <= +high;
  return everyRun.filter(row => !(off.size && (off.has(runs.cluster[row]) || runs.cluster[row] < 0))
    && runs.kind[row].includes(state.kind) && (!xs || !ys || inBox(row)) && matches(row));
}

function boxInWords() {
  const [across, up, ...ends] = state.box.split("~");
  return [across, up].map((name, i) => {
    const column = boxedColumn(name), [low, high] = ends.slice(2 * i).map(Number);
    return column.levels ? `${column.name} ${column.levels.slice(Math.max(0, low), high + 1).join(", ")}`
      : `${column.name ?? "cluster"} ${number(low, high - low)} to ${number(high, high - low)}`;
  }).join(" and ");
}

function selectionInWords(count) {
  const off = hiddenClusters(), on = data.clusters.map((_, cluster) => cluster).filter(cluster => !off.has(cluster));
  const parts = [
    off.size && (on.length ? `cluster${on.length > 1 ? "s" : ""} ${on.join(", ")}` : "no cluster"),
    state.kind && `${state.kind} runs`,
    state.search.trim() && `matching “${state.search.trim()}”`,
    state.box && `inside the box ${boxInWords()}`,
  ].filter(Boolean);
  return `${thousands(count)} of ${thousands(everyRun.length)} runs${parts.length ? ": " + parts.join("; ") : ""}.`;
}

// Each variable is unpacked when it is first shown. `Drawn.packed` in Python gives the format.
const HEAD = 11;
const slotOfRow = new Map(data.drawn.map((row, slot) => [row, slot]));
const unpacked = new Map();

async function unpack(column) {
  if (!unpacked.has(column)) {
    const text = atob(data.curves[column]), bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    const buffer = await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
    const size = HEAD * data.drawn.length;
    unpacked.set(column, { heads: new Float64Array(buffer, 0, size), steps: new Int16Array(buffer, 8 * size) });
  }
}

function headOf(row) {
  const slot = slotOfRow.get(row);
  return slot === undefined ? null : unpacked.get(variable()).heads.subarray(HEAD * slot, HEAD * (slot + 1));
}

function valuesOf(row) {
  const [low, high, logged] = headOf(row), { steps } = unpacked.get(variable()), positive = isLog();
  const count = data.time.x.length, start = count * slotOfRow.get(row), values = new Float64Array(count);
  for (let i = 0, level = 0; i < count; i++) {
    level += steps[start + i];
    const scaled = low + (high - low) * (level - 1) / (data.levels - 1), value = logged ? Math.exp(scaled) : scaled;
    values[i] = level && !(positive && value <= 0) ? value : NaN;
  }
  return values;
}

const ownTime = Float64Array.from(data.time.x, x => data.time.kind === "log" && x <= 0 ? NaN : x);

function timesOf(row) {
  const head = headOf(row), last = ownTime.length - 1;
  if (!state.aligned || !head[7]) return ownTime;
  const from = [0, ...head.subarray(5, 8), last], to = [0, ...head.subarray(8), last];
  let piece = 0;
  return ownTime.map((_, i) => {
    while (piece < 3 && i > from[piece + 1]) piece++;
    const place = to[piece] + (to[piece + 1] - to[piece]) * (i - from[piece]) / (from[piece + 1] - from[piece] || 1);
    const left = Math.min(Math.floor(place), last - 1);
    return ownTime[left] + (place - left) * (ownTime[left + 1] - ownTime[left]);
  });
}
