// The cards of the first screen. Their sentences are written in Python; this adds the pictures and the reader's names.
const CARD_RUNS = 12, CARD_POINTS = 300;

function drawPicture(figure, group, column, examples) {
  const { log } = data.variables[column], [others, own, typical] = figure.querySelectorAll("path");
  const share = each => each === group ? CARD_RUNS : Math.ceil(CARD_RUNS / (groups.length - 1));
  const curves = new Map([...examples].map(([each, rows]) => [each, rows.slice(0, share(each)).map(row => valuesOf(row, column, log))]));
  const [low, high] = extent([...curves.values()].flat().flatMap(extent)), [first, last] = extent(ownTime);
  const place = (value, from, to, logged) => (logged ? Math.log(value / from) / Math.log(to / from) : (value - from) / (to - from));
  const xs = ownTime.map(x => CARD_POINTS * place(x, first, last, data.time.kind === "log"));
  const path = values => [...values].map((value, i) => Number.isNaN(value + xs[i]) ? ""
    : `${Number.isNaN(values[i - 1] + xs[i - 1]) ? "M" : "L"}${xs[i].toFixed(1)} ${(98 - 96 * (high > low ? place(value, low, high, log) : 0.5)).toFixed(1)}`).join("");
  own.setAttribute("d", curves.get(group).map(path).join(""));
  typical.setAttribute("d", curves.get(group).slice(0, 1).map(path).join(""));
  others.setAttribute("d", groups.filter(each => each !== group).flatMap(each => curves.get(each)).map(path).join(""));
  const ends = low <= high ? `, ${[low, high].map(end => number(Number(end.toPrecision(high - low > Math.abs(high) / 20 ? 3 : 6)), high - low)).join(" to ")}` : "";
  figure.querySelector("figcaption").textContent = `${titled(data.variables[column])}${ends}${log ? ", log axis" : ""}`;
}

async function drawCards() {
  const off = hiddenGroups();
  for (const [group, card] of cards.entries()) card.querySelector("[data-tick]").checked = !off.has(group);
  if (!changed("cards", groupingKey())) return;
  for (const [group, card] of cards.entries()) {
    card.hidden = !groups.includes(group);
    if (card.hidden) continue;
    const merged = groups.filter(each => nameOf(each) === nameOf(group)), share = merged.reduce((sum, each) => sum + data.groups[each].share, 0);
    card.style.setProperty("--own", colourOf(group));
    card.querySelector(".name").textContent = nameOf(group);
    card.querySelector(".merged").textContent = merged.length > 1 ? `Your name merges ${merged.join(" and ")}: ${percent(share)} together.` : "";
  }
  byId("recut").hidden = depth() === FOUND;
  if (!changed("pictures", state.cut, variable())) return;
  const usual = [...new Set([...typicalRows.filter(row => slotOfRow.has(row)), ...data.drawn.toSorted((a, b) => a * 0.618034 % 1 - b * 0.618034 % 1)])].filter(row => !isKind(row, "outlier"));
  const examples = new Map(groups.map(group => [group, usual.filter(row => groupOfRow[row] === group).slice(0, CARD_RUNS)]));
  // The first picture has the same variable on every card. A second one has the variable that the card speaks of.
  for (const group of groups) {
    const columns = [...new Set([variable(), columnOf(data.groups[group].variable)])];
    for (const [i, figure] of cards[group].querySelectorAll("figure").entries()) {
      figure.hidden = i >= columns.length;
      if (figure.hidden) continue;
      await unpack(columns[i]);
      drawPicture(figure, group, columns[i], examples);
    }
  }
}
