// The groups at the chosen cut of the tree, with the reader's names. The first groups are the clusters that were found.
const FOUND = data.names.length, DEEPEST = data.splits.length ? data.splits.length + 1 : FOUND, GREY = "#858585";
// Where names repeat, that of a typical run may lead to another cluster's run.
const typicalRows = data.names.map((_, cluster) => rowOfName.get(data.groups[cluster].representative)).filter((row, cluster) => runs.cluster[row] === cluster);
const cards = every(".regime");
let groupOfRow = [], groups = [], renamed, namedRuns, colourOfName;

const depth = () => state.cut && data.splits.length ? clamp(parseInt(state.cut) || FOUND, 1, Math.max(DEEPEST, FOUND)) : FOUND;
const parentOf = node => data.splits[(node - 1) >> 1].parent;
const kindOf = group => group < FOUND ? "cluster" : "branch";
const givenNames = cards.map(card => card.querySelector(".name").textContent);
// Equal names merge, so one that the page made up must not come twice.
const ownName = group => givenNames[group] + (givenNames.indexOf(givenNames[group]) < group ? ` (${group})` : "");
const nameOf = group => renamed.get(String(group)) || ownName(group);
const titleOf = group => `${kindOf(group)} ${group} (${nameOf(group)})`;
const nameOfRow = row => namedRuns.get(runs.name[row]) ?? (groupOfRow[row] < 0 ? "" : nameOf(groupOfRow[row]));
const colourOf = group => colourOfName.get(nameOf(group));
const colourOfRow = row => colourOfName.get(nameOfRow(row)) ?? GREY;
const hiddenGroups = () => new Set(state.off.split(",").filter(Boolean).map(Number));
const shownGroups = () => groups.filter(group => !hiddenGroups().has(group));

function isBelow(leaf, node) {
  while (leaf > node) leaf = parentOf(leaf);
  return leaf === node;
}

function regroup() {
  if (!changed("groups", groupingKey())) return;
  const k = depth(), above = node => node > 2 * (k - 1) ? above(parentOf(node)) : node;
  if (k === FOUND) [groupOfRow, groups] = [runs.cluster, data.names.map((_, cluster) => cluster)];
  else {
    const parted = new Set(data.splits.slice(0, k - 1).map(split => split.parent)), homes = data.nodes.map((_, node) => data.nodes[above(node)]);
    groupOfRow = runs.leaf.map(leaf => homes[leaf] ?? -1);
    groups = data.nodes.filter((_, node) => node < 2 * k - 1 && !parted.has(node)).sort((a, b) => a - b);
  }
  [renamed, namedRuns] = [state.names, state.named].map(text => new Map(new URLSearchParams(text)));
  // A cluster keeps its colour at every cut. Other names take the colours that are left.
  const spare = data.palette.filter((_, i) => i >= FOUND || !groups.includes(i));
  colourOfName = new Map();
  for (const [name, own] of [...groups.map(group => [nameOf(group), group < FOUND && data.palette[group]]), ...[...namedRuns.values()].map(name => [name])]) {
    if (!colourOfName.has(name)) colourOfName.set(name, own || (spare.shift() ?? GREY));
  }
}

// `list` is "names" for a group, and "named" for a run.
function giveName(list, key, name) {
  const names = new URLSearchParams(wanted[list]);
  if (name.trim()) names.set(key, name.trim());
  else names.delete(key);
  update({ [list]: String(names) });
}

// Every group is in the table, because a name spreads to the runs like it that have no other.
function downloadNames() {
  // A name would make an ambiguous run seem sure. Outliers get their own quota, so that they crowd out no others.
  const some = (group, odd) => firstByRank(everyRun.filter(row => groupOfRow[row] === group && isKind(row, "outlier") === odd && !isKind(row, "ambiguous")), 200);
  const examples = groups.flatMap(group => [...some(group, false), ...some(group, true)]);
  const rows = new Set([...[...namedRuns.keys()].filter(name => rowOfName.has(name)).map(name => rowOfName.get(name)), ...examples]);
  download("names.csv", [["run", "name"], ...[...rows].map(row => [runs.name[row], nameOfRow(row)])]);
}
