// What if: the sliders, with the predicted curve or numbers and the nearest real runs.
const NEAREST = 3;
const sliders = data.sketch?.sliders ?? [], handles = every("#sliders input"), guess = {};
const stopsNow = () => handles.map(handle => +handle.value);
const outcomeInWords = outcome => typeof outcome === "number" ? `cluster ${outcome}` : outcome === "fails" ? "a run that fails" : outcome;
// A limit on a variable is also one on its peak or its trough.
const limitsOf = name => data.limits.filter(({ variable, sign }) => [variable, `${sign > 0 ? "peak" : "trough"}(${variable})`].includes(name));

// For each slider, the stop that is nearest to each run whose curve the page holds.
const realRows = data.drawn.filter(row => runs.cluster[row] >= 0);
const stopsOfRuns = sliders.map(({ name, values }) => {
  const column = data.columns.find(each => each.name === name);
  if (!column || column.levels) return realRows.map(row => values.indexOf(column?.levels[column.values[row]]));
  const nearest = own => values.reduce((best, value, i) => Math.abs(value - own) < Math.abs(values[best] - own) ? i : best, 0);
  return realRows.map(row => column.values[row] === null ? -1 : nearest(column.values[row]));
});

function nearestRuns(stops) {
  const distances = new Float64Array(realRows.length);
  for (const [i, { codes }] of sliders.entries()) {
    const costs = codes.map(code => code.reduce((sum, each, j) => sum + (each - codes[stops[i]][j]) ** 2, 0));
    stopsOfRuns[i].forEach((stop, place) => distances[place] += costs[stop] ?? 1);
  }
  return realRows.slice(0, NEAREST).map(() => {
    const place = distances.reduce((best, distance, i) => distance < distances[best] ? i : best, 0);
    distances[place] = Infinity;
    return realRows[place];
  });
}

function verdictOn(name, { mean, low, high }) {
  return limitsOf(name).map(({ value, sign }) => {
    const [own, edge] = [mean, sign > 0 ? high : low].map(values => sign * Math.max(...values.map(each => sign * each)));
    const passes = level => sign * level > sign * value, reached = number(own, Math.abs(own - value) * 10);
    const subject = guess.column < 0 ? "That" : `Its ${sign > 0 ? "peak" : "lowest value"}, ${reached},`;
    return ` ${subject} ${passes(own) ? "is past" : "does not pass"} the limit of ${value}${!passes(own) && passes(edge) ? ", but its band does" : ""}.`;
  }).join("");
}

// A surrogate knows no floor or ceiling of the variable, so it can predict what cannot happen.
function beyondRuns({ mean }) {
  const [low, high] = guess.seen, [least, most] = extent(mean), slack = 0.01 * (high - low), told = value => number(value, high - low);
  return (least < low - slack ? `The prediction falls to ${told(least)}, but no run on this page goes below ${told(low)}. ` : "")
    + (most > high + slack ? `The prediction rises to ${told(most)}, but no run on this page goes above ${told(high)}.` : "");
}

// A drag calls this directly, since it concerns no other view.
function followSliders() {
  const stops = stopsNow(), nearest = nearestRuns(stops), found = sketched(stops, guess.name);
  for (const [i, handle] of handles.entries()) handle.ariaValueText = handle.nextElementSibling.value = String(sliders[i].values[stops[i]]);
  if (guess.column >= 0) {
    const x = found.times.map(time => timeAt(time * (data.sketch.x.length - 1), data.sketch.x));
    guess.band.data_source.data = { x, y1: found.low, y2: found.high };
    guess.real.data_source.data = { xs: nearest.map(() => ownTime), ys: nearest.map(row => valuesOf(row, guess.column)), color: nearest.map(() => GREY) };
    const [start, end] = extent([...guess.ends, ...found.mean]), margin = 0.08 * (end - start);
    guess.axis.setv({ start: start - margin, end: end + margin });
    guess.curve.data_source.data = { xs: [x], ys: [found.mean], color: [BLUE] };
    byId("beyond").textContent = beyondRuns(found);
  }
  for (const cell of every("[data-number]")) {
    const own = sketched(stops, cell.dataset.number), [mean, low, high] = alike([own.mean[0], own.low[0], own.high[0]]);
    cell.textContent = `${mean} (${low} to ${high}).${verdictOn(cell.dataset.number, own)}`;
  }
  const [likeliest, ...others] = found.outcomes.map(outcomeInWords);
  const outcome = data.sketch.pieces.length < 2 ? "" : `Likeliest: ${likeliest}${others.length ? `, near the border with ${others.join(" and ")}` : ""}.`;
  byId("outcome").textContent = outcome + (guess.column >= 0 ? verdictOn(guess.name, found) : "");
  const inputsOf = row => data.columns.filter(column => sliders.some(({ name }) => name === column.name)).map(column => `${column.name} ${cellOf(column, row)}`);
  byId("nearest").replaceChildren(...nearest.map(row => {
    const item = element("li");
    item.append(runButton(runs.name[row]), `: ${inputsOf(row).join(", ")}`);
    return item;
  }));
}

async function guessFigure(name) {
  const { low, range } = data.sketch.variables[name], limits = limitsOf(name);
  const figure = newFigure({ ...overTime, y: titled(data.variables[guess.column]), height: 360, x_range: extent(ownTime), y_range: [0, 1] });
  // The axis stays still during a drag, unless the curve would leave it.
  Object.assign(guess, { axis: figure.y_range, ends: [low, low + range, ...limits.map(limit => limit.value)] });
  const source = new Bokeh.ColumnDataSource({ data: { x: [], y1: [], y2: [] } });
  guess.band = figure.varea({ x: field("x"), y1: field("y1"), y2: field("y2"), fill_color: BLUE, fill_alpha: 0.18, source });
  [guess.real, guess.curve] = [1, 2.5].map(line_width => addLines(figure, { line_width }));
  for (const limit of limits) addLimit(figure, limit);
  await unpack(guess.column);
  guess.seen = extent(realRows.flatMap(row => [TROUGH, PEAK].map(side => headOf(row, guess.column)[side])));
  await mount(byId("guess"), figure);
}

async function drawWhatIf() {
  if (!data.sketch) return;
  const name = Object.hasOwn(data.sketch.variables, output()) ? output() : Object.keys(data.sketch.variables)[0], rebuilt = changed("guess", name);
  if (rebuilt) {
    const column = byId("guess") ? columnOf(name) : -1;
    Object.assign(guess, { name, column });
    for (const text of every("[data-rough]")) text.hidden = text.dataset.rough !== name;
    if (column >= 0) await guessFigure(name);
  }
  if (changed("what", state.what)) handles.forEach((handle, i) => handle.value = state.what.split(",")[i] || handle.max >> 1);
  else if (!rebuilt) return;
  followSliders();
}

const downloadInputs = () => download("new.csv", [sliders.map(slider => slider.name), stopsNow().map((stop, i) => sliders[i].values[stop])]);
