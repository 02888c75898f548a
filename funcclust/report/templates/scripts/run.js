// The card of the chosen run.
function extremesInWords(row) {
  const { name, units } = data.variables[variable()], usual = data.ranges[groupOfRow[row]]?.[variable()];
  if (!slotOfRow.has(row)) return "This page does not hold its curve.";
  if (extremeOf(row, TROUGH) === null) return `It has no values of ${name}.`;
  const [high, low] = [PEAK, TROUGH].map((side, i) => {
    const [own, ...ends] = alike([extremeOf(row, side), ...usual?.[i] ?? []]);
    return `${own} ${units}`.trim() + (ends[0] ? ` (${[...new Set(ends)].join(" to ")} in its ${kindOf(groupOfRow[row])})` : "");
  });
  return `Its lowest ${name} is ${low}, and its peak is ${high}.`;
}

function drawRun() {
  const row = chosenRow(), group = groupOfRow[row];
  byId("card").hidden = row < 0;
  if (!changed("run", row, variable(), groupingKey()) || row < 0) return;
  const heading = element("p"), inputs = data.columns.slice(0, 30).map(column => `${column.name} = ${cellOf(column, row) || "missing"}`).join(", ");
  heading.append(element("strong", runs.name[row]), `, in red: ${group < 0 ? "" : `${titleOf(group)}, `}${runs.kind[row].replaceAll(" ", ", ")}.`);
  byId("run-facts").replaceChildren(heading, ...[runs.remark[row], extremesInWords(row), inputs].filter(Boolean).map(text => element("p", text)));
  byId("run-name").value = namedRuns.get(state.run) ?? "";
}
