// The cards of the first screen. Their sentences are written in Python; this adds the pictures and the reader's names.
const CARD_RUNS = 12, CARD_POINTS = 300;

function drawPicture(card, group, examples) {
  const column = data.groups[group].variable, { log } = data.variables[column], [others, own] = card.querySelectorAll("path");
  const curves = new Map([...examples].map(([each, rows]) => [each, rows.map(row => valuesOf(row, column, log))]));
  const [low, high] = extent([...curves.values()].flat().flatMap(extent)), [first, last] = extent(ownTime);
  const place = (value, from, to, logged) => (logged ? Math.log(value / from) / Math.log(to / from) : (value - from) / (to - from));
  const xs = ownTime.map(x => CARD_POINTS * place(x, first, last, data.time.kind === "log"));
  const path = values => [...values].map((value, i) => Number.isNaN(value + xs[i]) ? ""
    : `${Number.isNaN(values[i - 1] + xs[i - 1]) ? "M" : "L"}${xs[i].toFixed(1)} ${(98 - 96 * (high > low ? place(value, low, high, log) : 0.5)).toFixed(1)}`).join("");
  own.setAttribute("d", curves.get(group).map(path).join(""));
  others.setAttribute("d", groups.filter(each => each !== group).flatMap(each => curves.get(each).slice(0, 2 * CARD_RUNS / groups.length)).map(path).join(""));
  const ends = low <= high ? `, ${[low, high].map(end => number(Number(end.toPrecision(high - low > Math.abs(high) / 20 ? 3 : 6)), high - low)).join(" to ")}` : "";
  card.querySelector("figcaption").textContent = `${titled(data.variables[column])}${ends}${log ? ", log axis" : ""}`;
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
  if (!changed("pictures", state.cut)) return;
  const examples = new Map(groups.map(group => [group, firstByRank(data.drawn.filter(row => groupOfRow[row] === group && !isKind(row, "outlier")), CARD_RUNS)]));
  for (const group of groups) {
    await unpack(data.groups[group].variable);
    drawPicture(cards[group], group, examples);
  }
}
