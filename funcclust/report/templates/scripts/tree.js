// The tree: the chosen split with its evidence, the cut, and a field for each group's name.
const SIDE_RUNS = 40, SIDE_COLOURS = ["#7f7f1a", "#9442b8"];

async function drawSplit(index) {
  const { sides, variable: own, meaning, histogram } = data.splits[index], column = own ? columnOf(own) : variable(), shown = data.variables[column];
  if (!changed("split", index, column, groupingKey())) return;
  await unpack(column);
  // A side that is a group of the page has that group's colour, and any other has one that no cluster has.
  const colours = [1, 2].map(side => data.nodes[2 * index + side]).map((group, side) => groups.includes(group) ? colourOf(group) : SIDE_COLOURS[side]);
  const figure = newFigure({ ...overTime, y: titled(shown), yKind: shown.log ? "log" : "linear" });
  const members = [1, 2].map(side => firstByRank(data.drawn.filter(row => isTame(row) && isBelow(runs.leaf[row], 2 * index + side)), SIDE_RUNS));
  const rows = members.flat(), color = members.flatMap((some, side) => some.map(() => colours[side]));
  lines.sides = addLines(figure, { line_width: 1, line_alpha: 0.6 }, { xs: rows.map(() => ownTime), ys: rows.map(row => valuesOf(row, column, shown.log)), color, name: rows.map(row => runs.name[row]) });
  showKey(byId("sides-key"), sides.map((side, i) => [side, colours[i]]));
  await histogramChart(byId("histogram"), meaning, histogram, colours, "threshold");
  await mount(byId("sides"), figure);
}

function showNameFields() {
  if (changed("name fields", state.cut)) {
    byId("names").replaceChildren(...groups.map(group => {
      const label = element("label"), input = element("input", "", { placeholder: ownName(group), onchange: () => giveName("names", group, input.value) });
      input.setAttribute("list", "known-names");
      label.append(swatch(GREY), ` ${kindOf(group)} ${group} `, input);
      return label;
    }));
    lastSeen.delete("names");
  }
  if (!changed("names", groupingKey())) return;
  for (const [i, { children: [mark, input] }] of [...byId("names").children].entries()) {
    mark.style.color = colourOf(groups[i]);
    if (input !== document.activeElement) input.value = renamed.get(String(groups[i])) ?? "";
  }
  byId("known-names").replaceChildren(...[...colourOfName.keys()].map(name => new Option(name)));
  byId("named").replaceChildren(...[...namedRuns].flatMap(([run, name]) => [runButton(run), ` is “${name}”. `]));
}

async function drawTree() {
  if (!data.splits.length) return;
  const index = clamp(parseInt(state.split) || 0, 0, data.splits.length - 1), k = depth();
  // The outline goes down to the cut, and offers the next split of each group.
  for (const item of every("[data-node]")) {
    const node = +item.dataset.node, group = data.nodes[node], mark = item.querySelector(".home");
    item.hidden = node > 2 * Math.max(k - 1, +byId("outline").dataset.kept * (k === FOUND));
    showKey(mark, groups.includes(group) ? [[`${kindOf(group)} ${group}`, colourOf(group)]] : []);
  }
  for (const button of every("[data-split]")) button.ariaPressed = +button.dataset.split === index;
  for (const text of every("[data-evidence]")) text.hidden = +text.dataset.evidence !== index;
  byId("depth").value = `${k} group${k > 1 ? "s" : ""}${k === FOUND ? ", as found" : ""}`;
  for (const button of every("[data-step]")) button.ariaDisabled = +button.dataset.step && clamp(k + +button.dataset.step, 1, DEEPEST) === k ? "true" : "false";
  showNameFields();
  await drawSplit(index);
}

function recut(step) {
  const k = step ? clamp((parseInt(wanted.cut) || FOUND) + step, 1, DEEPEST) : FOUND;
  update({ cut: k === FOUND ? "" : String(k), split: String(Math.max(0, k - 2)), off: "", box: wanted.box.split("~")[1] ? wanted.box : "" });
}
