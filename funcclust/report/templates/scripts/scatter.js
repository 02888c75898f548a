// The two scatter plots, and the box that selects runs in them.
const DRAWN_POINTS = 3000, MOST_TICKS = 20;
const scatters = new Map();
// Runs on one level are spread a little, always in the same way.
const spread = (axis, row, turn) => axis.values[row] === null ? NaN : axis.values[row] + (axis.levels ? (row * turn % 1 - 0.5) / 2 : 0);

function nameTicks(ticks, levels) {
  const codes = levels.map((_, code) => code).filter(code => code % Math.ceil(levels.length / MOST_TICKS) === 0);
  ticks.ticker = new Bokeh.FixedTicker({ ticks: codes });
  ticks.major_label_overrides = new Map(codes.map(code => [code, plain(shortened(levels[code], 14))]));
}

function scatterFigure(id, keys, axes) {
  const [xKind, yKind] = axes.map(axis => axis.log ? "log" : "linear"), size = everyRun.length > 500 ? 5 : 7;
  const figure = newFigure({ x: titled(axes[0]), y: titled(axes[1]), xKind, yKind, tool: new Bokeh.BoxSelectTool({ renderers: [] }), height: 320, x_range: [1, 2], y_range: [1, 2] });
  axes.forEach(({ levels }, i) => levels && nameTicks([figure.xaxes, figure.yaxes][i][0], levels));
  if (axes[0].levels?.join("").length > 30) figure.xaxes[0].major_label_orientation = 0.9;
  const layer = style => figure.scatter({ x: field("x"), y: field("y"), ...style, source: new Bokeh.ColumnDataSource({ data: { x: [], y: [], color: [] } }) });
  const box = new Bokeh.BoxAnnotation({ visible: false, fill_color: BLUE, fill_alpha: 0.08, line_color: BLACK, line_alpha: 1 });
  scatters.set(id, {
    figure, box,
    rest: layer({ size: size - 2, fill_color: GREY, fill_alpha: 0.25, line_color: null }),
    kept: layer({ size, fill_color: field("color"), fill_alpha: 0.8, line_color: null }),
    ring: layer({ size: 15, fill_color: null, line_color: RED, line_width: 2.5 }),
  });
  figure.add_layout(box);
  choosable(figure, scatters.get(id).kept, [["at", "@at"]]);
  figure.on_event("selectiongeometry", ({ geometry, final }) => {
    if (!final || geometry.type !== "rect") return;
    const ends = [[geometry.x0, geometry.x1], [geometry.y0, geometry.y1]].map(extent).flatMap(([low, high], i) =>
      axes[i].levels ? [Math.ceil(low - 0.25), Math.floor(high + 0.25)] : [low, high].map(end => number(end, high - low)));
    update({ box: [...keys, ...ends].join("~"), run: "" });
  });
  return figure;
}

// The axes hold all runs whatever the box, so that they stay still while it changes.
function fitRange(range, axis, rows) {
  const [there, back] = axis.log ? [Math.log, Math.exp] : [Number, Number], [low, high] = extent(rows.map(row => axis.values[row])).map(there);
  const margin = axis.levels ? 0.5 : 0.05 * (high - low) || 1;
  if (low <= high) range.setv({ start: back(low - margin), end: back(high + margin) });
}

async function drawScatter(id, ...keys) {
  const axes = keys.map(axisOf), chosen = chosenRow(), paint = colouring();
  const rebuilt = changed(id, keys, keys.includes("") && state.cut) && scatterFigure(id, keys, axes);
  if (!changed(`${id} points`, selectionKey(), chosen) && !rebuilt) return;
  const { figure, box, ...layers } = scatters.get(id), kept = new Set(listed), isPlaced = row => axes.every(axis => axis.values[row] !== null);
  const usual = id === "plane" ? everyRun.filter(isTame) : everyRun, some = firstByRank((id === "plane" ? withoutOutliers(listed) : listed).filter(isPlaced), DRAWN_POINTS);
  const shown = { rest: firstByRank(usual.filter(row => !kept.has(row)), DRAWN_POINTS / 3), kept: some, ring: chosen < 0 ? [] : [chosen] };
  for (const [layer, rows] of Object.entries(shown)) {
    layers[layer].data_source.data = {
      x: rows.map(row => spread(axes[0], row, 0.618034)), y: rows.map(row => spread(axes[1], row, 0.754878)), color: rows.map(paint.of),
      name: rows.map(row => runs.name[row]), at: rows.map(row => axes.map(axis => cellOf(axis, row)).join(", ")),
    };
  }
  [figure.x_range, figure.y_range].forEach((range, i) => fitRange(range, axes[i], [...usual, ...some, ...shown.ring]));
  const sides = boxSides().filter((side, i) => side.key === keys[i]);
  const open = [figure.x_range, figure.y_range].flatMap(range => [range.start, range.end]);
  const [left, right, bottom, top] = sides.flatMap(({ axis, low, high }) => [low - 0.4 * !!axis.levels, high + 0.4 * !!axis.levels]).map((end, i) => Number.isNaN(end) ? open[i] : end);
  box.setv(sides.length === 2 ? { visible: true, left, right, bottom, top } : { visible: false });
  byId(`${id}-count`).textContent = some.length < listed.length ? `${thousands(some.length)} of the ${thousands(listed.length)} selected runs are drawn.` : "";
  if (rebuilt) await mount(byId(id), figure);
}

// The bounds of the box on the inputs can be typed, or chosen among an input's levels.
function showBounds() {
  const keys = [state.across, state.up], sides = boxSides(), rebuilt = changed("bounds", keys, state.cut);
  for (const [i, holder] of every(".bound").entries()) {
    const { name, levels } = axisOf(keys[i >> 1]), end = sides[i >> 1]?.key === keys[i >> 1] ? sides[i >> 1][i % 2 ? "high" : "low"] : NaN;
    if (rebuilt) {
      const control = levels ? element("select") : element("input", "", { type: "number", step: "any" });
      control.append(...(levels ? ["", ...levels] : []).map((level, code) => new Option(level, code ? code - 1 : "")));
      control.ariaLabel = `${i % 2 ? "Greatest" : "Least"} ${name}`;
      control.onchange = () => {
        const ends = every(".bound > *").map(each => each.value);
        update({ box: ends.some(Boolean) ? [...keys, ...ends].join("~") : "", run: "" });
      };
      holder.replaceChildren(control);
    }
    if (changed(`bound ${i}`, end) || rebuilt) holder.firstChild.value = Number.isNaN(end) ? "" : end;
  }
}
