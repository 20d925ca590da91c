// The images of the page, which are cut from sprite sheets (see sheets.py).

// A fit's sheet holds the reconstructions, the decoded cells of the map, the interpolations and
// the generated images, in that order.
const GRID_START = state.names.length;
const INTERPOLATIONS_START = GRID_START + GRID_SIDE ** 2;
const GENERATED_START = INTERPOLATIONS_START + state.pairs.length * state.interpolationSteps;
const GENERATED_AT_ONCE = all("canvas", document.querySelector(".generated")).length;

let firstGenerated = 0; // the first of the generated images that are on show

function sheetOf(element) {
  return state.sheets[fitKey(element)];
}

// Copy one image of a sheet to a canvas.
function paint(canvas, sheet, index) {
  const [width, height] = sheet.imageSize;
  const [cellWidth, cellHeight] = sheet.cellSize;
  const x = (index % sheet.imagesPerRow) * cellWidth;
  const y = Math.floor(index / sheet.imagesPerRow) * cellHeight;
  canvas.width = width;
  canvas.height = height;
  canvas.getContext("2d").drawImage(sheet.image, x, y, width, height, 0, 0, width, height);
}

function showReconstructions(sample) {
  const cell = currentCell.row * GRID_SIDE + currentCell.column;
  for (const panel of all(".panel")) {
    paint(panel.querySelector(".original"), state.originals, sample);
    paint(panel.querySelector(".reconstruction"), sheetOf(panel), sample);
    paint(panel.querySelector(".decoded"), sheetOf(panel), GRID_START + cell);
  }
}

function showGenerated() {
  for (const gallery of all(".generated")) {
    for (const [index, canvas] of all("canvas", gallery).entries()) {
      paint(canvas, sheetOf(gallery), GENERATED_START + firstGenerated + index);
    }
  }
  const last = firstGenerated + GENERATED_AT_ONCE;
  byId("generated-label").textContent = `${firstGenerated + 1} to ${last} of ${state.priorSamples}`;
}

function showInterpolation() {
  const pair = byId("pair").selectedIndex;
  const step = Number(byId("step").value);
  labelSlider("step", `${Math.round((100 * step) / (state.interpolationSteps - 1))}% of the way`);

  const [from, to] = state.pairs[pair];
  paint(byId("from"), state.originals, from);
  paint(byId("to"), state.originals, to);
  const index = INTERPOLATIONS_START + pair * state.interpolationSteps + step;
  for (const figure of all(".interpolated")) {
    paint(figure.querySelector("canvas"), sheetOf(figure), index);
  }
}

function showImages(sample) {
  showReconstructions(sample);
  showGenerated();
  showInterpolation();
}

// Decode a sheet's data URL into sheet.image.
function loadSheet(sheet) {
  return new Promise((resolve) => {
    sheet.image = new Image();
    sheet.image.onload = resolve;
    sheet.image.src = sheet.source;
  });
}

const sheets = [state.originals, ...Object.values(state.sheets)];
Promise.all(sheets.map(loadSheet)).then(() => {
  byId("pair").addEventListener("input", update);
  byId("step").addEventListener("input", update);
  byId("more").addEventListener("click", () => {
    firstGenerated = (firstGenerated + GENERATED_AT_ONCE) % state.priorSamples;
    update();
  });
  for (const entry of all("[data-sample]")) {
    paint(entry.querySelector("canvas"), state.originals, entry.dataset.sample);
    entry.addEventListener("click", () => byId("search").scrollIntoView());
  }
  start(showImages);
});
