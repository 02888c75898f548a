// Elements, numbers and files. Users' text only ever becomes `textContent`, or a quoted cell.
const byId = id => document.getElementById(id);
const every = selector => [...document.querySelectorAll(selector)];
const thousands = count => count.toLocaleString("en");
const percent = share => `${Number((100 * share).toPrecision(share < 0.99 ? 2 : 4))}%`;
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const shortened = (name, width) => name.length > width ? `${name.slice(0, width / 2)}…${name.slice(1 - width / 2)}` : name;

function element(tag, text = "", properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

// Returns the least and the greatest of the values that are known.
function extent(values) {
  let low = Infinity, high = -Infinity;
  for (const value of values) if (Number.isFinite(value)) [low, high] = [Math.min(low, value), Math.max(high, value)];
  return [low, high];
}

// `span` is the range of the values beside this one, which its digits must tell apart.
function number(value, span = 0) {
  if (value === null || Number.isNaN(value)) return "";
  const size = Math.abs(value), digits = span > 0 ? clamp(3 + Math.ceil(Math.log10(size / span)), 4, 15) : 4;
  if (size && (size < 1e-3 || size >= 1e7)) return Number(value.toPrecision(digits)).toExponential();
  return String(Number.isInteger(value) || size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

// Numbers that are read side by side get the same digits, so that they keep their order.
function alike(values) {
  const [low, high] = extent(values), size = Math.max(-low, high);
  const digits = high > low ? clamp(3 + Math.ceil(Math.log10(size / (high - low))), 4, 8) : 4;
  return values.map(value => value === null ? "" : String(Number(value.toPrecision(digits))));
}

function swatch(colour) {
  const mark = element("span", "■", { className: "inked" });
  mark.style.color = colour;
  return mark;
}

function showKey(host, entries) {
  host.replaceChildren(...entries.flatMap(([label, colour]) => [swatch(colour), label ? `\u00a0${label}\u2003` : ""]));
}

function runButton(name) {
  const button = element("button", name, { type: "button", className: "link" });
  button.dataset.run = name;
  return button;
}

function download(name, table) {
  // An apostrophe keeps a spreadsheet from running text as a formula. funcclust takes it off again.
  const cell = value => typeof value !== "string" ? value ?? ""
    : `"${(/^'*(\s*[=+\-@]|[\t\r])/.test(value) && Number.isNaN(Number(value)) ? "'" + value : value).replaceAll('"', '""')}"`;
  const file = new Blob(["\ufeff", ...table.map(cells => cells.map(cell).join(",") + "\r\n")], { type: "text/csv" });
  element("a", "", { href: URL.createObjectURL(file), download: name }).click();
}
