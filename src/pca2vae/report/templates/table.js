// The selected row of a table, with a line for each cell: the file's value, the expected one,
// their difference and each model's reconstruction (see rows.py).

const SUSPECT_Z_SCORE = 3; // a cell that is off by more standard deviations is highlighted

let shownRow = null; // the sample and the fits that the table holds, as text

// A line of an HTML table. Its first cell is a heading, and the others have the given tag.
function tableLine(tag, texts) {
  const line = document.createElement("tr");
  for (const [index, text] of texts.entries()) {
    const cell = document.createElement(index === 0 ? "th" : tag);
    cell.textContent = text;
    line.append(cell);
  }
  return line;
}

function recommendedKey() {
  return state.chosen.join("/");
}

// The recommended fit, and then those whose maps are on show.
function fitKeysToShow() {
  const keys = new Set([recommendedKey(), ...all(".panel").map(fitKey)]);
  return [...keys].filter((key) => key in state.reconstructions);
}

function fitHeading(key) {
  const [name, k] = key.split("/");
  const model = state.models.find((model) => model.name === name);
  return `${model.title}, K=${k}`;
}

// The value of a category is the index of a level. A numeric column has no levels.
function formatValue(value, column) {
  if (value === null) return "";
  return state.levels[column][value] ?? String(value);
}

// The z-score is null for a missing value, and infinite in a column that is otherwise constant.
function formatZScore(zScore) {
  if (zScore === null) return "";
  return zScore === "Infinity" ? "∞" : zScore.toFixed(1);
}

// `cell` counts through the sample's cells, which have the worst first.
function cellLine(sample, cell, keys) {
  const column = state.columns[sample][cell];
  const original = state.cells[sample][cell];
  const zScore = state.zScores[sample][cell];
  const line = tableLine("td", [
    state.columnNames[column],
    original,
    formatValue(state.expected[sample][cell], column),
    formatZScore(zScore),
    ...keys.map((key) => formatValue(state.reconstructions[key][sample][cell], column)),
  ]);
  line.classList.toggle("suspect", Number(zScore) > SUSPECT_Z_SCORE);
  line.cells[1].classList.toggle("missing", !original);
  return line;
}

function showRow(sample) {
  const keys = fitKeysToShow();
  const row = [sample, ...keys].join();
  if (row === shownRow) return; // the pointer moves many times over one dot
  shownRow = row;

  const headings = ["column", "in the file", "expected", "off by (SD)", ...keys.map(fitHeading)];
  const lines = state.columns[sample].map((_, cell) => cellLine(sample, cell, keys));
  byId("row").replaceChildren(tableLine("th", headings), ...lines);
  fitTable(byId("row"));
  byId("row-name").textContent = describeSample(sample);
  byId("row-error").textContent = formatError(state.fits[recommendedKey()].errors[sample]);
  byId("selected-row").scrollTop = 0;

  for (const outlier of all("#outliers [data-sample]")) {
    outlier.classList.toggle("selected", Number(outlier.dataset.sample) === sample);
  }
}

for (const outlier of all("#outliers [data-sample]")) {
  outlier.addEventListener("click", () => pinSample(outlier.dataset.sample));
}
document.body.classList.add("table-page");
start(showRow);
