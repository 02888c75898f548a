// What the words in the search box select.
const COMPARISONS = { "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b, "=": (a, b) => a === b };
const escaped = text => text.replace(/[^\w]/g, mark => mark.charCodeAt(0) < 128 ? "\\" + mark : mark);
// Digits are sought as a whole number: 31 finds run_031, but not run_310.
const patternOf = word => new RegExp(escaped(word).replace(/\d+/g, digits => `(?<!\\d)0*${digits.replace(/^0+(?=\d)/, "")}(?!\\d)`), "i");

function wordTest(word) {
  const pattern = patternOf(word), labels = data.columns.filter(column => column.levels);
  const inLabels = labels.map(column => column.levels.map(level => pattern.test(level)));
  const inWords = row => pattern.test(`${runs.kind[row]}${word.endsWith("s") ? "s" : ""} ${runs.remark[row]} ${nameOfRow(row)}`);
  return row => pattern.test(runs.name[row]) || (!/\d/.test(word) && inWords(row))
    || (!/^\d+$/.test(word) && labels.some((column, i) => inLabels[i][column.values[row]]));
}

// A run must be one of those that are named, lie in one of the groups that are named, and pass all other terms.
function matcher(search) {
  const names = runs.name.map(name => name.toLowerCase()), known = new Set(names), [named, among, tests] = [[], [], []];
  let text = search.trim().toLowerCase();
  if (/\d/.test(text) && known.has(text)) return row => names[row] === text;
  const take = (pattern, list, test) => text = text.replace(new RegExp(pattern, "g"), (_, ...parts) => (list.push(test(...parts)), " "));
  for (const { name, values } of data.columns.filter(column => !column.levels).sort((a, b) => b.name.length - a.name.length)) {
    take(`(?<![^\\s,])${escaped(name.toLowerCase())}\\s*([<>]=?|=)\\s*([-+]?[\\d.]+(?:e[-+]?\\d+)?)`, tests,
      (sign, level) => row => values[row] !== null && COMPARISONS[sign](values[row], +level));
  }
  take("\\b(?:cluster|branch|regime)\\s+(\\d+)", among, group => row => groupOfRow[row] === +group);
  for (const word of text.split(/[\s,;]+/).filter(word => !["", "run", "runs", "and", "or"].includes(word))) {
    if (known.has(word)) named.push(row => names[row] === word);
    else (/^\d+$/.test(word) ? named : tests).push(wordTest(word));
  }
  return row => tests.every(test => test(row)) && [named, among].every(list => !list.length || list.some(test => test(row)));
}
