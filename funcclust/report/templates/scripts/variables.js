// The order of the variables, and the one that is shown.
let ranked = [];

const variable = () => ranked.find(column => data.variables[column].name === state.variable) ?? ranked[0];
const isLog = () => state.log ? state.log === "1" : data.variables[variable()].log;
const limitsOn = name => data.limits.filter(limit => limit.variable === name);

// Counts the pairs of groups that do not overlap in the peak, the trough or the last value of a variable.
function pairsParted(column, some) {
  const ranges = some.map(group => data.ranges[group]?.[column]).filter(Boolean);
  const lies = (first, second) => first.some(([, high], trait) => high !== null && second[trait][0] !== null && high < second[trait][0]);
  return ranges.flatMap((first, i) => ranges.slice(i + 1).filter(second => lies(first, second) || lies(second, first))).length;
}

function rankVariables() {
  if (!changed("ranked", state.off, state.cut)) return;
  const some = shownGroups().length > 1 ? shownGroups() : groups, own = some.length < 3 ? some.map(group => data.groups[group].variable) : [];
  const merits = data.variables.map(({ name }, column) => [
    limitsOn(name).length, pairsParted(column, some), own.includes(name), data.telling.toReversed().indexOf(name),
  ]);
  ranked = merits.map((_, column) => column).sort((a, b) => merits[b].map((merit, i) => merit - merits[a][i]).find(Boolean) ?? 0);
  byId("view").elements.variable.replaceChildren(...ranked.map(column => new Option(data.variables[column].name, data.variables[column].name)));
}
