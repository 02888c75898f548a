// The curves, the two scatter plots and the small charts, on BokehJS.
Bokeh.logger.set_level("error");
const dark = matchMedia("screen and (prefers-color-scheme: dark)");
const shade = () => dark.matches ? "dark" : "color";
const GREY = "#858585", INK = "#e4003a", RAMP = ["#3b4cc0", "#4f86d9", "#3aa9b5", "#4cb86b", "#a5bb32", "#e2a612", "#e2701a", "#c5281c"];
const DRAWN_VALUES = 100000, DRAWN_POINTS = 3000;
const field = name => ({ field: name });
const titled = ({ name, units }) => (name.length > 44 ? `${name.slice(0, 21)}…${name.slice(-21)}` : name) + (units ? ` (${units})` : "");
const tickLabel = tick => {
  const value = Number(tick.toPrecision(12));
  return value && (Math.abs(value) >= 1e6 || Math.abs(value) < 1e-3) ? value.toExponential().replace("+", "") : String(value);
};
const views = new Map();

// Builds a figure in `host`. `tool` is what a drag does.
function figureIn(host, { x, y, xKind = "linear", yKind = "linear", tool, height, ...rest }) {
  const coarse = matchMedia("(pointer: coarse)").matches;  // There, a drag must still scroll the page.
  const figure = Bokeh.Plotting.figure({
    height, sizing_mode: "stretch_width", x_axis_type: xKind, y_axis_type: yKind, tools: tool ? [tool, "reset"] : [],
    toolbar_location: coarse && tool ? "above" : null, background_fill_color: null, border_fill_color: null,
    outline_line_color: null, lod_threshold: null, min_border_right: 14, ...rest,
  });
  figure.toolbar.logo = null;
  if (coarse) figure.toolbar.active_drag = null;
  for (const [axis, label, kind] of [[figure.xaxes[0], x, xKind], [figure.yaxes[0], y, yKind]]) {
    if (kind === "linear") axis.formatter.doFormat = ticks => ticks.map(tickLabel);
    if (kind === "datetime" && innerWidth < 600) axis.ticker.desired_num_ticks = 3;
    axis.setv({
      axis_label: new Bokeh.PlainText({ text: label }), axis_label_text_font_style: "normal", axis_label_text_color: GREY,
      major_label_text_color: GREY, major_label_text_font_size: "12px", axis_line_color: GREY,
      major_tick_line_color: GREY, minor_tick_line_color: null,
    });
  }
  for (const grid of figure.center) grid.setv({ grid_line_color: GREY, grid_line_alpha: 0.15 });
  figure.on_event("doubletap", () => views.get(host)?.reset());
  return figure;
}

async function mount(host, figure) {
  views.get(host)?.remove();
  host.replaceChildren();
  host.style.minHeight = `${figure.height}px`;
  views.set(host, await Bokeh.Plotting.show(figure, host));
}

// A run's name goes into the tooltip as a field, which Bokeh writes as text.
function choosable(figure, renderer) {
  const source = renderer.data_source;
  renderer.setv({ selection_glyph: null, nonselection_glyph: null });
  figure.add_tools(new Bokeh.HoverTool({ renderers: [renderer], tooltips: [["run", "@name"], ["value", "$y"]], limit: 3, line_policy: "interp" }));
  figure.add_tools(new Bokeh.TapTool({
    renderers: [renderer], behavior: "inspect",
    callback: { execute: () => {
      const [index] = source.inspected.indices.length ? source.inspected.indices : source.inspected.multiline_indices.keys();
      if (index !== undefined) update({ run: source.data.name[index] });
    } },
  }));
}

function colouring() {
  const column = data.columns[state.color];
  if (!column) return { of: row => data.clusters[runs.cluster[row]]?.[shade()] ?? GREY, key: [] };
  if (column.levels) {
    return { of: row => column[shade()][column.values[row]], key: column.levels.slice(0, 16).map((level, i) => [level, column[shade()][i]]) };
  }
  const scale = column.log ? Math.log : value => value, [low, high] = column.range;
  const step = value => Math.floor(RAMP.length * (scale(value) - scale(low)) / (scale(high) - scale(low) || 1));
  return {
    of: row => column.values[row] === null ? GREY : RAMP[Math.min(RAMP.length - 1, step(column.values[row]))],
    key: RAMP.map((colour, i) => [i ? i === RAMP.length - 1 ? number(high) : "" : number(low), colour]),
  };
}

function showKey(host, entries) {
  host.replaceChildren(...entries.flatMap(([label, colour]) => {
    const swatch = element("span", "■");
    swatch.style.color = colour;
    return [swatch, label ? ` ${label} ` : ""];
  }));
}

const firstByRank = (rows, count) => rows.length <= count ? rows : rows.toSorted((a, b) => runs.rank[a] - runs.rank[b]).slice(0, count);
// An outlier can flatten all other runs, so it is drawn only when it is asked for.
const withoutOutliers = rows => state.kind || state.search ? rows : rows.filter(row => !runs.kind[row].includes("outlier"));
// Tells whether any of the values differ from those of the last call under that name.
const lastSeen = new Map();
function changed(name, ...values) {
  const key = JSON.stringify(values), differs = lastSeen.get(name) !== key;
  lastSeen.set(name, key);
  return differs;
}
const selectionKey = () => [state.search, state.kind, state.off, state.box, state.color, shade()];

const lines = {};

async function drawCurves(rows) {
  const host = byId("curves"), shown = data.variables[variable()], chosen = chosenRow(), paint = colouring();
  const rebuilt = changed("axes", variable(), isLog());
  let figure;
  if (rebuilt) {
    figure = figureIn(host, {
      x: titled(data.time), y: titled(shown), xKind: data.time.kind, yKind: isLog() ? "log" : "linear", tool: "box_zoom",
      height: Math.round(Math.max(300, Math.min(440, 0.52 * innerHeight))),
    });
    figure.x_range.range_padding = 0.02;
    for (const [layer, width] of [["others", 1], ["typical", 2.5], ["chosen", 2.5]]) {
      const source = new Bokeh.ColumnDataSource({ data: { xs: [], ys: [], color: [], name: [], alpha: [] } });
      lines[layer] = figure.multi_line({ xs: field("xs"), ys: field("ys"), line_color: field("color"), line_alpha: field("alpha"), line_width: width, source });
    }
    choosable(figure, lines.others);
    for (const location of shown.limits) figure.add_layout(new Bokeh.Span({ location, dimension: "width", line_color: GREY, line_dash: "dashed", line_width: 2 }));
  }
  const fill = (layer, some, color, alpha) => {
    lines[layer].data_source.data = { xs: some.map(timesOf), ys: some.map(valuesOf), color: some.map(color), alpha: some.map(() => alpha), name: some.map(row => runs.name[row]) };
  };
  // A chosen run is drawn against its own cluster, whatever the filters.
  const home = chosen < 0 ? -1 : runs.cluster[chosen];
  if (changed("others", variable(), isLog(), state.aligned, state.every, home, home < 0 ? selectionKey() : [state.color, shade()]) || rebuilt) {
    const asked = home < 0 ? rows : everyRun.filter(row => runs.cluster[row] === home);
    const tame = home < 0 ? withoutOutliers(asked) : asked.filter(row => !runs.kind[row].includes("outlier"));
    const held = (state.every ? asked : tame).filter(row => slotOfRow.has(row));
    const some = state.every ? held : firstByRank(held, Math.ceil(DRAWN_VALUES / Math.max(100, ownTime.length)));
    const clusters = new Set(asked.map(row => runs.cluster[row]));
    const typical = data.clusters.map(each => each.typical).filter(row => slotOfRow.has(row) && clusters.has(runs.cluster[row]));
    fill("others", some, paint.of, Math.min(0.9, Math.max(0.08, 4 / Math.sqrt(some.length))));
    const selected = new Set(asked);
    fill("typical", state.color ? [] : typical, row => selected.has(row) ? paint.of(row) : GREY, 1);
    byId("every").hidden = !state.every && some.length === asked.filter(row => slotOfRow.has(row)).length;
    const whose = home < 0 ? "selected runs" : `runs of cluster ${data.clusters[home].title}`;
    byId("caption").textContent = [
      !asked.length ? "No run is selected." : some.length < asked.length ? `${thousands(some.length)} of the ${thousands(asked.length)} ${whose} are drawn.` : `All ${thousands(asked.length)} ${whose} are drawn.`,
      tame.length < asked.length && !state.every && "Outliers are left out until you choose them.",
      !state.color && "A thick line is a cluster’s most typical run.",
      !state.color && typical.some(row => !asked.includes(row)) && "It is grey if it is not selected.",
      asked.some(row => runs.cluster[row] < 0) && "Skipped runs may have no values to draw.",
      asked.some(row => !slotOfRow.has(row)) && "This page holds only a sample of the curves.",
      isLog() && "The log axis leaves out values of zero or less.",
      state.aligned && "Each complete run is stretched in time to match its cluster, unless that is already in step.",
    ].filter(Boolean).join(" ");
    showKey(byId("key"), paint.key);
  }
  if (changed("chosen", variable(), isLog(), state.aligned, chosen) || rebuilt) fill("chosen", slotOfRow.has(chosen) ? [chosen] : [], () => INK, 1);
  if (rebuilt) await mount(host, figure);
}

const scatters = new Map();
// Runs on one level are spread a little, always in the same way.
const spread = (column, row, turn) => column.values[row] === null ? NaN : column.values[row] + (column.levels ? (row * turn % 1 - 0.5) / 2 : 0);

async function drawScatter(id, across, up, rows) {
  const host = byId(id), chosen = chosenRow();
  const axes = [across, up].map(name => name === "" ? { name: "cluster", values: runs.cluster, levels: data.clusters.map(each => each.title) } : boxedColumn(name) ?? data.plane[0]);
  let figure;
  if (changed(id, across, up)) {
    const tool = new Bokeh.BoxSelectTool({ renderers: [] }), [xKind, yKind] = axes.map(column => column.log ? "log" : "linear");
    figure = figureIn(host, { x: titled(axes[0]), y: titled(axes[1]), xKind, yKind, tool, height: 300 });
    [figure.xaxes[0], figure.yaxes[0]].forEach((axis, i) => {
      const levels = axes[i].levels ?? [];
      if (levels.length && levels.length <= 12) {
        axis.ticker = new Bokeh.FixedTicker({ ticks: levels.map((_, code) => code) });
        axis.major_label_overrides = new Map(levels.map((level, code) => [code, new Bokeh.PlainText({ text: level.length > 12 ? level.slice(0, 11) + "…" : level })]));
      }
    });
    const layer = style => figure.scatter({ x: field("x"), y: field("y"), ...style, source: new Bokeh.ColumnDataSource({ data: { x: [], y: [], color: [], name: [] } }) });
    const size = everyRun.length > 500 ? 5 : 7;
    scatters.set(id, {
      rest: layer({ size: size - 2, fill_color: GREY, fill_alpha: 0.25, line_color: null }),
      kept: layer({ size, fill_color: field("color"), fill_alpha: 0.8, line_color: null }),
      ring: layer({ size: 15, fill_color: null, line_color: INK, line_width: 2.5 }),
    });
    choosable(figure, scatters.get(id).kept);
    figure.on_event("selectiongeometry", ({ geometry, final }) => {
      if (!final || geometry.type !== "rect") return;
      const ends = [[geometry.x0, geometry.x1], [geometry.y0, geometry.y1]].flatMap((pair, i) => {
        const [low, high] = pair.toSorted((a, b) => a - b);
        return axes[i].levels ? [Math.ceil(low - 0.25), Math.floor(high + 0.25)] : [low, high].map(end => Number(end.toPrecision(8)));
      });
      update({ box: [across, up, ...ends].join("~"), run: "" });
    });
  }
  const fill = (layer, some) => {
    scatters.get(id)[layer].data_source.data = {
      x: some.map(row => spread(axes[0], row, 0.618034)), y: some.map(row => spread(axes[1], row, 0.754878)),
      color: some.map(colouring().of), name: some.map(row => runs.name[row]),
    };
  };
  if (changed(`${id} points`, selectionKey()) || figure) {
    const kept = new Set(rows), others = everyRun.filter(row => !kept.has(row) && !runs.kind[row].includes("outlier"));
    fill("rest", firstByRank(others, DRAWN_POINTS / 3));
    const placed = (id === "plane" ? withoutOutliers(rows) : rows).filter(row => axes.every(axis => axis.values[row] !== null));
    const some = firstByRank(placed, DRAWN_POINTS);
    fill("kept", some);
    if (!byId(`${id}-count`)) host.before(element("p", "", { className: "note", id: `${id}-count` }));
    byId(`${id}-count`).textContent = some.length < rows.length ? `${thousands(some.length)} of the ${thousands(rows.length)} selected runs are drawn.` : "";
  }
  if (changed(`${id} ring`, chosen) || figure) fill("ring", chosen < 0 ? [] : [chosen]);
  if (figure) await mount(host, figure);
}

async function drawCharts() {
  if (!changed("charts", shade())) return;
  for (const host of document.querySelectorAll("[data-chart]")) {
    const chart = data.charts[host.dataset.chart], plot = element("div", "", { className: "plot" }), key = element("p", "", { className: "note" });
    const figure = figureIn(plot, { x: titled(data.time), y: titled({ name: chart.title }), xKind: data.time.kind, height: 250, ...(chart.share ? { y_range: [-0.02, 1.02] } : {}) });
    const x = chart.x.map(each => data.time.kind === "log" && each <= 0 ? NaN : each);
    for (const line of chart.lines) figure.line({ x, y: line.y.map(value => value ?? NaN), line_color: line[shade()], line_width: 2 });
    showKey(key, chart.lines.map(line => [line.label, line[shade()]]));
    host.replaceChildren(plot, key);
    await mount(plot, figure);
  }
}

// Bokeh does not lay its plots out again for paper, so each is printed as a picture that can be scaled.
function preparePrint() {
  for (const [host, view] of views) {
    const { canvas } = view.export("png");
    canvas.className = "paper";
    canvas.removeAttribute("style");
    if (host.nextElementSibling?.className === "paper") host.nextElementSibling.remove();
    host.after(canvas);
  }
}
