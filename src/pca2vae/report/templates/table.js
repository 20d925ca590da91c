// The selected row of a table, with a line for each column: the file's value, the expected one,
// their difference and each model's reconstruction (see rows.py).

const SUSPECT_RESIDUAL = 3; // standard deviations: a cell with a larger residual is highlighted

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

// The recommended fit, and then those whose maps are on show.
function fitKeysToShow() {
  const keys = new Set([state.chosen.join("/"), ...all(".panel").map(fitKey)]);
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

function columnLine(sample, column, keys) {
  const original = state.cells[sample][column];
  const residual = state.residuals[sample][column];
  const residualText = residual < 0 ? "" : residual.toFixed(1); // negative for a missing value
  const expected = formatValue(state.expected[sample][column], column);
  const reconstructions = keys.map((key) =>
    formatValue(state.reconstructions[key][sample][column], column),
  );
  const texts = [state.columns[column], original, expected, residualText, ...reconstructions];
  const line = tableLine("td", texts);
  line.classList.toggle("suspect", residual > SUSPECT_RESIDUAL);
  line.cells[1].classList.toggle("missing", !original);
  return line;
}

function showRow(sample) {
  const keys = fitKeysToShow();
  const residuals = state.residuals[sample];
  const byResidual = [...state.columns.keys()].sort((a, b) => residuals[b] - residuals[a]);
  // The cells at fault lead, in the order in which the list of outliers and the command name them.
  const worstFirst = [...new Set([...state.faults[sample], ...byResidual])];
  const headings = ["column", "in the file", "expected", "off by (SD)", ...keys.map(fitHeading)];
  const header = tableLine("th", headings);
  const lines = worstFirst.map((column) => columnLine(sample, column, keys));
  byId("row-name").textContent = describeSample(sample);
  byId("row").replaceChildren(header, ...lines);

  for (const outlier of all("#outliers [data-sample]")) {
    outlier.classList.toggle("selected", Number(outlier.dataset.sample) === sample);
  }
}

function selectOutlier(outlier) {
  byId("sample").value = outlier.dataset.sample;
  setPinned(true);
  update();
  // Bring both the row's name and its worst column into view.
  byId("row-name").scrollIntoView({ block: "nearest" });
  byId("row").rows[1].scrollIntoView({ block: "nearest" });
}

for (const outlier of all("#outliers [data-sample]")) {
  outlier.addEventListener("click", () => selectOutlier(outlier));
}
document.body.classList.add("table-page");
start(showRow);
