// Evaluates the copy of a surrogate's answers that `report/sketch.py` makes.
const decoded = new Map();

function floats(base64, Kind = Float32Array) {
  if (!decoded.has(base64)) decoded.set(base64, new Kind(bytesOf(base64).buffer));
  return decoded.get(base64);
}

// Returns the sum of the rows of a flat matrix, each times its factor.
function combined(factors, matrix) {
  const width = matrix.length / factors.length, sum = new Float64Array(width);
  for (let i = 0; i < factors.length; i++) for (let j = 0; j < width; j++) sum[j] += factors[i] * matrix[i * width + j];
  return sum;
}

function splineAt(point, rows, weights) {
  const cubes = Array.from({ length: rows.length / point.length }, (_, i) => point.reduce((sum, code, j) => sum + (code - rows[i * point.length + j]) ** 2, 0) ** 1.5);
  return combined([...cubes, 1, ...point], weights);
}

// Returns the outcomes from the likeliest on, and the points of the curve with its band. Times go from 0 to 1.
function sketched(stops, name) {
  const { sliders, gate, pieces, variables } = data.sketch, { low, range, basis, weights } = variables[name];
  const point = sliders.flatMap((slider, i) => slider.codes[stops[i]]), chances = splineAt(point, floats(gate.points), floats(gate.weights, Float64Array));
  const order = pieces.map((_, i) => i).sort((a, b) => chances[b] - chances[a]);
  const path = combined(splineAt(point, floats(pieces[order[0]].points), floats(weights[order[0]])), floats(basis)), size = path.length / 4;
  const [times, values, below, above] = [0, 1, 2, 3].map(part => [...path.subarray(part * size, (part + 1) * size)]);
  for (let i = 1; i < size; i++) times[i] = Math.max(times[i], times[i - 1]);
  const edge = (reach, sign) => values.map((value, i) => low + range * (value + sign * Math.max(0, reach[i])));
  return { outcomes: order.filter((piece, i) => !i || chances[piece] > 0.15).map(piece => pieces[piece].outcome), times, mean: edge(below, 0), low: edge(below, -1), high: edge(above, 1) };
}
