// The runs that the filters leave, and how to say that.
let listed = [];

const spans = data.columns.map(column => column.levels ? 0 : extent(column.values).reduce((low, high) => high - low));
const cellOf = (column, row) => column.levels ? column.levels[column.values[row]] : number(column.values[row], spans[data.columns.indexOf(column)]);
const firstByRank = (rows, count) => rows.length <= count ? rows : rows.toSorted((a, b) => runs.rank[a] - runs.rank[b]).slice(0, count);
// An outlier can flatten all other runs, so it is drawn only when it is asked for, or passes a limit.
const isTame = row => !isKind(row, "outlier") || isKind(row, "past-limit");
const withoutOutliers = rows => state.kind || state.search ? rows : rows.filter(isTame);

// Returns what an axis of a scatter plot shows: an input, a principal coordinate, or else the group.
function axisOf(key) {
  const column = { p0: data.plane[0], p1: data.plane[1] }[key] ?? data.columns[key];
  return column?.values ? column : { name: "cluster", values: groupOfRow.map(group => group < 0 ? null : groups.indexOf(group)), levels: groups.map(String) };
}

// Returns the two sides of the box. An end that is left open is NaN.
function boxSides() {
  const [across, up, ...ends] = state.box.split("~");
  return ends.length !== 4 ? [] : [across, up].map((key, i) => ({ key, axis: axisOf(key), low: parseFloat(ends[2 * i]), high: parseFloat(ends[2 * i + 1]) }));
}

const isBounded = side => !Number.isNaN(side.low) || !Number.isNaN(side.high);

function selectedRows() {
  const off = hiddenGroups(), matches = state.search ? matcher(state.search) : () => true, sides = boxSides().filter(isBounded);
  const inBox = row => sides.every(({ axis: { values }, low, high }) => values[row] !== null && !(values[row] < low || values[row] > high));
  return everyRun.filter(row => !(off.size && (off.has(groupOfRow[row]) || groupOfRow[row] < 0)) && isKind(row, state.kind) && inBox(row) && matches(row));
}

function sideInWords({ axis, low, high }) {
  if (axis.levels) return `${axis.name} ${axis.levels.filter((_, code) => !(code < low || code > high)).join(", ")}`;
  return `${axis.name} ${Number.isNaN(low) ? `up to ${high}` : Number.isNaN(high) ? `from ${low}` : `${low} to ${high}`}`;
}

function selectionInWords() {
  const parts = [
    state.off && (shownGroups().map(group => `${kindOf(group)} ${group}`).join(", ") || "no cluster"),
    state.kind && `${state.kind} runs`,
    state.search.trim() && `matching “${state.search.trim()}”`,
    boxSides().filter(isBounded).map(sideInWords).join(" and "),
  ].filter(Boolean);
  return `${thousands(listed.length)} of ${thousands(everyRun.length)} runs${parts.length ? ": " + parts.join("; ") : ""}.`;
}

function showCounts() {
  const counts = new Map(groups.map(group => [group, 0]));
  for (const row of listed) counts.set(groupOfRow[row], counts.get(groupOfRow[row]) + 1);
  byId("selected").value = selectionInWords();
  showKey(byId("counts"), groups.map(group => [`${thousands(counts.get(group))} in ${kindOf(group)} ${group}`, colourOf(group)]));
}
