// Where the surrogate is wrong, and what drives each of its variables.
const outputs = every("#trust-form option").map(option => option.value);
const output = () => outputs.includes(state.output) ? state.output : outputs[0];

async function drawNumbers(name, { observed, held_out }) {
  const figure = newFigure({ x: `real ${name}`, y: "predicted", height: 320 }), [x, y] = [observed, held_out].map(values => known(values.flat()));
  const ends = extent([...x, ...y]), source = new Bokeh.ColumnDataSource({ data: { x, y, name: data.series.example } });
  figure.line({ x: ends, y: ends, line_color: GREY });
  choosable(figure, figure.scatter({ x: field("x"), y: field("y"), size: 6, fill_color: BLUE, fill_alpha: 0.7, line_color: null, source }), []);
  await mount(byId("pairs"), figure);
}

// An error that is small for the curve can still put a run on the wrong side of a limit.
const missedLimits = (name, real, predicted) => limitsOn(name).map(({ value, sign }) => {
  const [passes, foreseen] = [real, predicted].map(line => known(line).some(each => sign * each > sign * value));
  return passes === foreseen ? "" : passes ? `This run passes the limit of ${value}, but its prediction does not. ` : `The prediction passes the limit of ${value}, but the real curve does not. `;
}).join("");

const downloadSuggested = () => download("suggested.csv", [Object.keys(data.suggested[0]), ...data.suggested.map(Object.values)]);

async function drawSurrogate() {
  if (!outputs.length || !changed("surrogate", output())) return;
  const name = output(), own = data.series.surrogate[name], title = titled(data.variables[columnOf(name)] ?? { name });
  if (byId("pairs")) await drawNumbers(name, own);
  if (!byId("q2")) return;
  await lineChart(byId("error"), `error in ${title}`, [[`root mean square error of ${name}`, BLUE, own.rms_error]]);
  await lineChart(byId("q2"), `Q2 of ${name}`, [["exact", GREY, own.Q2_over_time.map(() => 1)], [`Q2 of ${name}`, BLUE, own.Q2_over_time]]);
  for (const host of every("[data-example]")) {
    const example = +host.dataset.example;
    await lineChart(host, title, [["real", BLACK, own.observed[example]], ["predicted without this run", ORANGE, own.held_out[example]]], { height: 210, limits: limitsOn(name) });
    host.parentNode.querySelector(".missed").textContent = missedLimits(name, own.observed[example], own.held_out[example]);
  }
  if (!byId("sobol")) return;
  const totals = own.total_by_variable, leading = totals.map((_, i) => i).filter(i => totals[i] >= 0.005).sort((a, b) => totals[b] - totals[a]).slice(0, 8);
  // Where the runs do not differ, or are not predicted, the indices only share out noise.
  const predicted = line => line.map((share, time) => own.Q2_over_time[time] > 0 ? share : null);
  const shares = leading.map(i => [`${data.series.input[i]} (${percent(totals[i])})`, data.palette[i], predicted(own.total_over_time[i])]);
  await lineChart(byId("sobol"), `total index of ${name}`, shares, { y_range: [-0.02, 1.02] });
  if (!shares.length) byId("sobol").parentNode.querySelector(".key").textContent = `${name} is too poorly predicted to have indices.`;
}
