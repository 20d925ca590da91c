// Pictures, cut from each fit's sheet: the samples, the plane's cells, the blends, and new draws.

const samples = state.names.length;
const blendsAt = samples + PLANE ** 2;
const drawsAt = blendsAt + state.pairs.length * state.blends;
let firstDraw = 0;

function paint(canvas, sheet, index) {
  const [width, height] = sheet.size;
  Object.assign(canvas, { width, height });
  const x = (index % sheet.across) * sheet.cell[0];
  const y = Math.floor(index / sheet.across) * sheet.cell[1];
  canvas.getContext("2d").drawImage(sheet.image, x, y, width, height, 0, 0, width, height);
}

function showImages(sample) {
  const sheetOf = (element) => state.sheets[keyOf(element)];
  for (const panel of all(".panel")) {
    paint(panel.querySelector(".original"), state.originals, sample);
    paint(panel.querySelector(".rebuilt"), sheetOf(panel), sample);
    paint(panel.querySelector(".drawn"), sheetOf(panel), samples + cell[1] * PLANE + cell[0]);
    panel.querySelector(".error").textContent = state.fits[keyOf(panel)].errors[sample].toFixed(3);
  }
  for (const draws of all(".draws")) {
    all("canvas", draws).forEach((canvas, at) => paint(canvas, sheetOf(draws), drawsAt + firstDraw + at));
  }
  byId("draws-shown").textContent = `${firstDraw + 1} to ${firstDraw + 8} of ${state.draws}`;
  const [pair, blend] = [byId("pair").selectedIndex, Number(byId("blend").value)];
  announce("blend", `${Math.round((100 * blend) / (state.blends - 1))}% of the way`);
  paint(byId("from"), state.originals, state.pairs[pair][0]);
  paint(byId("to"), state.originals, state.pairs[pair][1]);
  for (const figure of all(".blended")) {
    paint(figure.querySelector("canvas"), sheetOf(figure), blendsAt + pair * state.blends + blend);
  }
}

const loaded = (sheet) =>
  new Promise((onload) => (sheet.image = Object.assign(new Image(), { onload, src: sheet.source })));

Promise.all([state.originals, ...Object.values(state.sheets)].map(loaded)).then(() => {
  for (const id of ["pair", "blend"]) byId(id).addEventListener("input", update);
  byId("more").addEventListener("click", () => ((firstDraw = (firstDraw + 8) % state.draws), update()));
  start(showImages);
});
