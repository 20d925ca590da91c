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

// Those whose maps are on show, so that each model keeps its column. A large table has only one.
function fitKeysToShow() {
  const available = Object.keys(state.reconstructions);
  return available.length > 1 ? all(".panel").map(fitKey) : available;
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

// A cell's column, value, expected value and z-score. A sample's cell 0 is its worst.
function cellTexts(sample, cell) {
  const column = state.columns[sample][cell];
  return [
    state.columnNames[column],
    state.cells[sample][cell],
    formatValue(state.expected[sample][cell], column),
    formatZScore(state.zScores[sample][cell]),
  ];
}

function cellLine(sample, cell, keys) {
  const column = state.columns[sample][cell];
  const rebuilt = keys.map((key) => formatValue(state.reconstructions[key][sample][cell], column));
  const line = tableLine("td", [...cellTexts(sample, cell), ...rebuilt]);
  line.classList.toggle("suspect", Number(state.zScores[sample][cell]) > SUSPECT_Z_SCORE);
  line.cells[1].classList.toggle("missing", !state.cells[sample][cell]);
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
  byId("row").style.setProperty("--columns", headings.length);
  fitTable(byId("row"));
  byId("row-name").textContent = describeSample(sample);
  const saved = state.fits[byId("row-error").dataset.fit];
  byId("row-error").textContent = formatError(saved.errors[sample]);
  byId("selected-row").scrollTop = 0;
}

for (const line of all("#outliers [data-sample]")) {
  for (const text of cellTexts(line.dataset.sample, 0)) line.insertCell().textContent = text;
}
document.body.classList.add("table-page");
start(showRow);
