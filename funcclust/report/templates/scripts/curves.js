// The main plot: the curves of the selected runs.
const RAMP = ["#3b4cc0", "#4f86d9", "#3aa9b5", "#4cb86b", "#a5bb32", "#e2a612", "#e2701a", "#c5281c"];
const DRAWN_VALUES = 100000;
const lines = {};

function colouring() {
  const column = data.columns[state.color];
  if (!column?.values) return { of: colourOfRow, key: [] };
  if (column.levels) return { of: row => data.palette[column.values[row]] ?? GREY, key: column.levels.slice(0, 60).map((level, i) => [level, data.palette[i]]) };
  const scale = column.log ? Math.log : value => value, [low, high] = extent(column.values);
  const step = value => Math.floor(RAMP.length * (scale(value) - scale(low)) / (scale(high) - scale(low) || 1));
  return {
    of: row => column.values[row] === null ? GREY : RAMP[Math.min(RAMP.length - 1, step(column.values[row]))],
    key: RAMP.map((colour, i) => [i ? i === RAMP.length - 1 ? number(high) : "" : number(low), colour]),
  };
}

function curvesFigure(shown) {
  const height = Math.round(clamp(0.52 * innerHeight, 300, 440));
  const figure = newFigure({ ...overTime, y: titled(shown), yKind: isLog() ? "log" : "linear", tool: "box_zoom", height });
  figure.x_range.range_padding = 0.02;
  figure.on_event("doubletap", () => zoom("whole"));
  for (const [layer, line_width] of [["others", 1], ["typical", 2.5], ["chosen", 2.5]]) lines[layer] = addLines(figure, { line_width });
  lines.past = figure.scatter({ x: field("x"), y: field("y"), marker: "x", size: 8, line_color: RED, source: new Bokeh.ColumnDataSource({ data: { x: [], y: [] } }) });
  choosable(figure, lines.others, [["value", "$y"]]);
  for (const limit of limitsOn(shown.name)) addLimit(figure, limit);
  return figure;
}

function zoom(way) {
  const view = views.get(byId("curves"));
  if (way === "whole") return view.reset();
  const { x_scale, bbox: { left, width } } = view.frame, shares = { in: [0.25, 0.75], earlier: [-0.4, 0.6], later: [0.4, 1.4] }[way];
  const [start, end] = shares.map(share => x_scale.invert(left + share * width));
  view.update_range({ xrs: new Map([[view.model.x_range, { start, end }]]), yrs: new Map() });
}

// The grid can lose the spike with which a run passes a limit, so the extreme that its file holds gets a mark.
function markPassing(rows, column) {
  const marks = limitsOn(data.variables[column].name).flatMap(({ value, sign }) => rows.map(row => {
    const head = headOf(row, column), side = sign > 0 ? PEAK : TROUGH;
    return sign * head[side] > sign * value && [alignedTime(row, column, head[side + 2]), head[side]];
  })).filter(Boolean);
  lines.past.data_source.data = { x: marks.map(mark => mark[0]), y: marks.map(mark => mark[1]) };
  return marks.length;
}

async function drawCurves() {
  const column = variable(), log = isLog(), chosen = chosenRow(), paint = colouring(), hasCurve = row => slotOfRow.has(row);
  const figure = changed("axes", column, log) && curvesFigure(data.variables[column]);
  if (!changed("curves", state.aligned, state.every, chosen, selectionKey()) && !figure) return;
  const fill = (layer, some, color) => {
    lines[layer].data_source.data = { xs: some.map(row => timesOf(row, column)), ys: some.map(row => valuesOf(row, column, log)), color: some.map(color), name: some.map(row => runs.name[row]) };
  };
  // A chosen run is drawn against its own group, whatever the filters.
  const home = groupOfRow[chosen] ?? -1, asked = home < 0 ? listed : everyRun.filter(row => groupOfRow[row] === home);
  const tame = home < 0 ? withoutOutliers(asked) : asked.filter(isTame), held = (state.every ? asked : tame).filter(hasCurve);
  const some = state.every ? held : firstByRank(held, Math.ceil(DRAWN_VALUES / Math.max(100, ownTime.length)));
  const selected = new Set(asked), typical = state.color ? [] : typicalRows.filter(row => hasCurve(row) && selected.has(row));
  lines.others.glyph.line_alpha = clamp(4 / Math.sqrt(some.length), 0.08, 0.9);
  fill("others", some, paint.of);
  fill("typical", typical, paint.of);
  fill("chosen", [chosen].filter(hasCurve), () => RED);
  const marked = markPassing([...some, chosen].filter(hasCurve), column), whose = home < 0 ? "selected runs" : `runs of ${titleOf(home)}`;
  const canAlign = some.some(row => headOf(row, column)[LANDMARKS + 2]);
  byId("aligned").hidden = !canAlign;
  byId("every").hidden = !state.every && some.length === asked.filter(hasCurve).length;
  byId("caption").textContent = [
    !asked.length ? "No run is selected." : asked.length === 1 ? `One run is selected${some.length ? "" : ", but not drawn"}.` : `${some.length < asked.length ? `${thousands(some.length)} of the` : "All"} ${thousands(asked.length)} ${whose} are drawn.`,
    tame.length < asked.length && !state.every && "Outliers are left out until you choose them.",
    typical.length && "A thick line is a cluster’s most typical run.",
    marked && "A red cross marks how far a run goes past the limit, even between the points that are drawn or after the last.",
    asked.some(row => runs.cluster[row] < 0) && "Skipped runs may have no values to draw.",
    !asked.every(hasCurve) && "This page holds only a sample of the curves.",
    log && "The log axis leaves out values of zero or less.",
    state.aligned && canAlign && "Each complete run is stretched in time, so that its rises and falls come when they usually do in its cluster. A cluster that is nearly in step is left as it is.",
  ].filter(Boolean).join(" ");
  showKey(byId("key"), paint.key);
  // Other runs may lie outside what was zoomed into.
  if (figure) await mount(byId("curves"), figure);
  else zoom("whole");
}
