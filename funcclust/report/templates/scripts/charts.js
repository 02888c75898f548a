// Small charts that only show: lines over time, and histograms.
const known = values => values.map(value => value ?? NaN);
const seriesTime = data.series.x.map(onAxis);

// Each line is [label, colour, values]. The key goes into the paragraph that follows the plot.
async function lineChart(host, title, lines, { limits = [], ...settings } = {}) {
  const figure = newFigure({ ...overTime, y: titled({ name: title }), ...settings });
  addLines(figure, {}, { xs: lines.map(() => seriesTime), ys: lines.map(line => known(line[2])), color: lines.map(line => line[1]), name: lines.map(line => line[0]) });
  for (const limit of limits) addLimit(figure, limit);
  showKey(host.parentNode.querySelector(".key"), lines);
  await mount(host, figure);
}

// `colours` are those of the bars below and above the threshold.
async function histogramChart(host, title, { bars, threshold, log }, colours, word) {
  const figure = newFigure({ x: shortened(title, 60), y: "runs", xKind: log ? "log" : "linear" }), top = 1.1 * Math.max(1, ...bars.top);
  const color = bars.right.map(edge => colours[+(edge > threshold)]), [low, high] = extent([...bars.left, ...bars.right, threshold]);
  // The outline shows a bar whose runs all have one value.
  figure.quad({ ...bars, bottom: 0, fill_color: color, line_color: color, line_width: 2, line_join: "miter" });
  figure.line({ x: [threshold, threshold], y: [0, top], line_color: BLACK, line_dash: "dashed", line_width: 1.5 });
  const leftward = log ? threshold ** 2 > low * high : 2 * threshold > low + high;
  figure.add_layout(new Bokeh.Label({
    x: threshold, y: top, x_offset: leftward ? -5 : 5, text: plain(`${word} ${Number(threshold.toPrecision(7))}`),
    text_align: leftward ? "right" : "left", text_baseline: "top", text_color: BLACK, text_font_size: "12px",
  }));
  await mount(host, figure);
}

async function drawFixedCharts() {
  if (!changed("fixed charts")) return;
  for (const [i, { variable, lines: [low, high, mean] }] of data.series.modes.entries()) {
    await lineChart(byId(`mode-${i}`), titled(data.variables[columnOf(variable)]), [["low (5th percentile)", BLUE, low], ["high (95th)", ORANGE, high], ["mean", BLACK, mean]]);
  }
  for (const [i, { variable, units, sign, histogram }] of data.limits.entries()) {
    const title = titled({ name: `${sign > 0 ? "peak" : "lowest"} ${variable}`, units });
    await histogramChart(byId(`limit-${i}`), title, histogram, sign > 0 ? [GREY, RED] : [RED, GREY], "limit");
  }
}
