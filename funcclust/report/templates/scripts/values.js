// The curves of the runs. Each variable is unpacked when it is first shown. `Drawn.packed` in Python gives the format.
const HEAD = 13, TROUGH = 3, PEAK = 4, LANDMARKS = 7;
const slotOfRow = new Map(data.drawn.map((row, slot) => [row, slot]));
const unpacked = new Map();
const onAxis = x => data.time.kind === "log" && x <= 0 ? NaN : x;
const ownTime = Float64Array.from(data.time.x, onAxis);

function bytesOf(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

async function unpack(column) {
  if (unpacked.has(column)) return;
  const stream = new Response(bytesOf(data.curves[column])).body.pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer(), size = HEAD * data.drawn.length;
  unpacked.set(column, { heads: new Float64Array(buffer, 0, size), steps: new Int16Array(buffer, 8 * size) });
}

function headOf(row, column) {
  const slot = slotOfRow.get(row);
  return slot === undefined ? null : unpacked.get(column).heads.subarray(HEAD * slot, HEAD * (slot + 1));
}

function valuesOf(row, column, positive = false) {
  const [low, high, logged] = headOf(row, column), { steps } = unpacked.get(column);
  const count = ownTime.length, start = count * slotOfRow.get(row), values = new Float64Array(count);
  for (let i = 0, level = 0; i < count; i++) {
    level += steps[start + i];
    const scaled = low + (high - low) * (level - 1) / (data.levels - 1), value = logged ? Math.exp(scaled) : scaled;
    values[i] = level && !(positive && value <= 0) ? value : NaN;
  }
  return values;
}

// Returns the time at an index that need not be whole.
function timeAt(place, times = data.time.x) {
  const left = clamp(Math.floor(place), 0, times.length - 1), right = Math.min(left + 1, times.length - 1);
  return onAxis(times[left] + clamp(place - left, 0, 1) * (times[right] - times[left]));
}

function alignedTime(row, column, index) {
  const marks = headOf(row, column).subarray(LANDMARKS), last = ownTime.length - 1;
  if (!state.aligned || !marks[2]) return timeAt(index);
  const from = [0, ...marks.subarray(0, 3), last], to = [0, ...marks.subarray(3), last], piece = from.findIndex((end, i) => i && index <= end) - 1;
  return timeAt(to[piece] + (to[piece + 1] - to[piece]) * (index - from[piece]) / (from[piece + 1] - from[piece] || 1));
}

const timesOf = (row, column) => state.aligned ? ownTime.map((_, index) => alignedTime(row, column, index)) : ownTime;
