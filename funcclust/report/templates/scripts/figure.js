// What all plots share, on BokehJS. The dark theme is a filter in the style sheet, so no plot depends on it.
Bokeh.logger.set_level("error");
const RED = "#e4003a", BLACK = "#222222", BLUE = data.palette[0], ORANGE = data.palette[1];
const field = name => ({ field: name });
const plain = text => new Bokeh.PlainText({ text });
const titled = ({ name, units }) => shortened(name, 44) + (units ? ` (${units})` : "");
const overTime = { x: titled(data.time), xKind: data.time.kind };
const views = new Map();

function tickLabel(tick) {
  const value = Number(tick.toPrecision(12));
  return value && (Math.abs(value) >= 1e6 || Math.abs(value) < 1e-3) ? value.toExponential().replace("+", "") : String(value);
}

// `tool` is what a drag does.
function newFigure({ x, y, xKind = "linear", yKind = "linear", tool, height = 260, ...rest }) {
  const coarse = matchMedia("(pointer: coarse)").matches;  // There, a drag must still scroll the page.
  const figure = Bokeh.Plotting.figure({
    height, sizing_mode: "stretch_width", x_axis_type: xKind, y_axis_type: yKind, tools: tool ? [tool] : [],
    toolbar_location: coarse && tool ? "above" : null, background_fill_color: null, border_fill_color: null,
    outline_line_color: null, lod_threshold: null, min_border_right: 14, ...rest,
  });
  figure.toolbar.logo = null;
  if (coarse) figure.toolbar.active_drag = null;
  for (const [axis, label, kind] of [[figure.xaxes[0], x, xKind], [figure.yaxes[0], y, yKind]]) {
    if (kind === "linear") axis.formatter.doFormat = ticks => ticks.map(tickLabel);
    if (kind === "datetime" && innerWidth < 600) axis.ticker.desired_num_ticks = 3;
    axis.setv({
      axis_label: plain(label), axis_label_text_font_style: "normal", axis_label_text_color: "#555", major_label_text_color: "#555",
      major_label_text_font_size: "12px", axis_line_color: GREY, major_tick_line_color: GREY, minor_tick_line_color: null,
    });
  }
  for (const grid of figure.center) grid.setv({ grid_line_color: GREY, grid_line_alpha: 0.15 });
  return figure;
}

// Returns a layer of curves, whose `data_source.data` has these columns.
function addLines(figure, style = {}, given = {}) {
  const source = new Bokeh.ColumnDataSource({ data: { xs: [], ys: [], color: [], name: [], ...given } });
  return figure.multi_line({ xs: field("xs"), ys: field("ys"), line_color: field("color"), line_width: 2, ...style, source });
}

// The line is a glyph, so that the axis reaches it even if no curve does.
function addLimit(figure, { value, sign }) {
  const [first, last] = extent(ownTime), text = plain(`limit ${value}`);
  figure.line({ x: [first, last], y: [value, value], line_color: BLACK, line_dash: "dashed", line_width: 1.5 });
  figure.add_layout(new Bokeh.Label({ x: 6, x_units: "screen", y: value, text, text_baseline: sign > 0 ? "top" : "bottom", text_color: BLACK, text_font_size: "12px" }));
}

async function mount(host, figure) {
  views.get(host)?.remove();
  host.replaceChildren();
  host.style.minHeight = `${figure.height}px`;
  views.set(host, await Bokeh.Plotting.show(figure, host));
}

// A run's name goes into the tooltip as a field, which Bokeh writes as text.
function choosable(figure, renderer, tooltips) {
  const source = renderer.data_source;
  const execute = () => {
    const [index] = source.inspected.indices.length ? source.inspected.indices : source.inspected.multiline_indices.keys();
    if (index !== undefined) update({ run: source.data.name[index] });
  };
  renderer.setv({ selection_glyph: null, nonselection_glyph: null });
  figure.add_tools(new Bokeh.HoverTool({ renderers: [renderer], tooltips: [["run", "@name"], ...tooltips], limit: 3, line_policy: "interp" }));
  figure.add_tools(new Bokeh.TapTool({ renderers: [renderer], behavior: "inspect", callback: { execute } }));
}

// Bokeh does not lay its plots out again for paper, so each is printed as a picture that can be scaled.
function preparePrint() {
  for (const [host, view] of views) {
    if (!host.offsetWidth) continue;
    const { canvas } = view.export("png");
    canvas.className = "paper";
    canvas.removeAttribute("style");
    if (host.nextElementSibling?.className === "paper") host.nextElementSibling.remove();
    host.after(canvas);
  }
}
