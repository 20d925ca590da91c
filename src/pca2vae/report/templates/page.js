// The controls, the maps and the tables, which the pages for tables and for images share.
// plots.js comes before this script. table.js or images.js follows it and calls start().
//
// A "sample" is the index of one of the page's rows or images. A "fit key" is "MODEL/K".
// Users' text reaches the page only through textContent and attributes, and so is never markup.

const state = JSON.parse(document.getElementById("state").textContent);

const ARROW_STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ERROR_DIGITS = 3;
// A map is divided into cells. The arrow keys move by one cell, and for images each is decoded.
const GRID_SIDE = state.gridSide ?? 12;

let currentCell = { column: Math.floor(GRID_SIDE / 2), row: Math.floor(GRID_SIDE / 2) };
let showSample = null; // the function that start() was given
let keywords = null; // those of each sample, from the first search on

// Elements and controls

function byId(id) {
  return document.getElementById(id);
}

function all(selector, within = document) {
  return [...within.querySelectorAll(selector)];
}

function currentK() {
  return state.ks[byId("k").value];
}

// While a sample is pinned, moving the pointer over a map does not select another.
function isPinned() {
  return !byId("unpin").disabled;
}

function setPinned(pinned) {
  byId("unpin").disabled = !pinned;
  document.body.classList.toggle("pinned", pinned);
}

function pinSample(sample) {
  byId("sample").value = sample;
  setPinned(true);
  update();
}

// Show a slider's value in words, beside it and to screen readers.
function labelSlider(id, text) {
  byId(`${id}-label`).textContent = text;
  byId(id).setAttribute("aria-valuetext", text);
}

// The sample's name, any row number, and its label unless the name starts with that.
function describeSample(sample) {
  const name = state.names[sample];
  const label = state.labels?.[sample];
  const parts = [name];
  if (state.rowNumbers) parts.push(`row ${state.rowNumbers[sample]}`);
  if (label && !name.startsWith(`${label}/`) && !name.startsWith(`${label},`)) {
    parts.push(`label ${label}`);
  }
  return parts.join(", ");
}

// The error of a row with no values is null.
function formatError(error) {
  return error === null ? "none" : Number(error).toPrecision(ERROR_DIGITS);
}

// If a table is wider than the room for it, stack it: page.css then shows each of its lines as a
// paragraph, with the column's heading before each value.
function fitTable(table) {
  table.classList.remove("stacked");
  if (table.offsetWidth <= table.parentElement.clientWidth) return;
  table.classList.add("stacked");
  const [header, ...lines] = table.rows;
  for (const line of lines) {
    for (const cell of line.cells) cell.dataset.heading = header.cells[cell.cellIndex].textContent;
  }
}

// The search

// Text as the search compares it. "Person_07" becomes "person 7", and "4,321" becomes "4321".
function toWords(text) {
  const ungrouped = text.normalize().toLowerCase().replace(/(?<=\d),(?=\d{3}(?!\d))/g, "");
  const words = ungrouped.match(/\d+|[^\d\s_.,/()#-]+/g) ?? [];
  return words.map((word) => word.replace(/^0+(?=\d)/, "")).join(" ");
}

// All by which a sample can be found. A name such as "line 18 (Oslo)" has two parts.
function keywordsOf(sample) {
  const name = state.names[sample];
  const texts = [name, ...(name.match(/^(\w+ \d+) \((.*)\)/) ?? []).slice(1)];
  if (state.rowNumbers) texts.push(`row ${state.rowNumbers[sample]}`);
  if (state.labels) texts.push(state.labels[sample]);
  for (const [cell, column] of (state.columns?.[sample] ?? []).entries()) {
    if (state.levels[column].length > 0) texts.push(state.cells[sample][cell]);
  }
  return texts.map(toWords);
}

// The samples that the query numbers, then those that it names, and then those that contain it.
function findSamples(query) {
  const wanted = toWords(query);
  if (!wanted) return [];
  const samples = [...state.names.keys()];
  keywords ??= samples.map(keywordsOf);
  const matching = (test) => samples.filter((sample) => keywords[sample].some(test));
  const named = (name) => matching((keyword) => keyword === name);

  // A number is a line's, unless the query calls it a row's. Some data has only one of the two.
  const [, unit = "line", number] = wanted.match(/^(line|row|image)? ?(\d+)$/) ?? [];
  const readings = number ? [`${unit} ${number}`, `line ${number}`, `row ${number}`, number] : [];
  const numbered = readings.map(named).find((found) => found.length > 0) ?? [];

  // A number matches only as a whole: 18 is not in 180.
  const spaced = wanted.replace(/^\d/, " $&").replace(/\d$/, "$& ");
  const containing = matching((keyword) => ` ${keyword} `.includes(spaced));
  return [...new Set([...numbered, ...named(wanted), ...containing])];
}

// Open the first match of a new query, and the next match if the query is repeated.
function listenToSearch() {
  let previousQuery = null;
  let repeats = 0;
  byId("search").addEventListener("submit", (event) => {
    event.preventDefault();
    const query = byId("query").value.trim();
    if (!query) return;
    repeats = query === previousQuery ? repeats + 1 : 0;
    previousQuery = query;

    const matches = findSamples(query);
    if (matches.length === 0) {
      byId("found").textContent = `“${query}” ${byId("search").dataset.absent}`;
      return;
    }
    const index = repeats % matches.length;
    const sample = matches[index];
    const others = ` Match ${index + 1} of ${matches.length}: press Find for the next.`;
    const found = `Found ${describeSample(sample)}.`;
    byId("found").textContent = matches.length > 1 ? found + others : found;
    pinSample(sample);
    byId("search").scrollIntoView();
  });
}

// The maps

// Of the values of K at which the model was fitted, the one that is nearest to the slider's.
function nearestK(model) {
  const distance = (k) => Math.abs(Math.log(k / currentK()));
  const fittedKs = state.ks.filter((k) => `${model}/${k}` in state.fits);
  fittedKs.sort((a, b) => distance(a) - distance(b));
  return fittedKs[0];
}

// The fit to show in an element that has the attribute data-model.
function fitKey(element) {
  const model = element.dataset.model;
  return `${model}/${nearestK(model)}`;
}

function samplePosition(fit, sample) {
  const scale = mapScales(fit);
  const [xs, ys] = fit.points;
  return { x: scale.x(xs[sample]), y: scale.y(ys[sample]) };
}

function pointerPosition(map, event) {
  const box = map.querySelector(".area").getBoundingClientRect();
  return { x: (event.clientX - box.left) / box.width, y: (event.clientY - box.top) / box.height };
}

function nearestSample(fit, position) {
  const distances = mapPositions(fit).map(({ x, y }) => Math.hypot(x - position.x, y - position.y));
  return distances.indexOf(Math.min(...distances));
}

function clampToGrid(index) {
  return Math.max(0, Math.min(GRID_SIDE - 1, index));
}

// Move to a position on one panel's map. With `select`, also select the sample nearest to it.
function pointAt(panel, position, { select }) {
  currentCell = {
    column: clampToGrid(Math.floor(position.x * GRID_SIDE)),
    row: clampToGrid(Math.floor(position.y * GRID_SIDE)),
  };
  if (select) byId("sample").value = nearestSample(state.fits[fitKey(panel)], position);
  update();
}

// Redraw all that depends on the selected sample and the current cell.
function update() {
  const sample = Number(byId("sample").value);
  labelSlider("sample", describeSample(sample));
  for (const panel of all(".panel")) {
    const fit = state.fits[fitKey(panel)];
    panel.querySelector(".error").textContent = formatError(fit.errors[sample]);
    const split = fit.heldOut.includes(sample) ? "held-out" : "training";
    panel.querySelector(".split").textContent = split;

    const { x, y } = samplePosition(fit, sample);
    const ring = panel.querySelector(".ring");
    ring.style.left = percent(x);
    ring.style.top = percent(y);

    const square = panel.querySelector(".square");
    square.style.left = percent(currentCell.column / GRID_SIDE);
    square.style.top = percent(currentCell.row / GRID_SIDE);
    square.style.width = percent(1 / GRID_SIDE);
    square.style.height = percent(1 / GRID_SIDE);
  }
  for (const entry of all("[data-sample]")) {
    entry.classList.toggle("selected", Number(entry.dataset.sample) === sample);
  }
  showSample(sample);
}

function drawMaps() {
  for (const panel of all(".panel")) {
    drawMap(panel.querySelector(".area"), state.fits[fitKey(panel)], state);
  }
}

// Redraw all that depends on K.
function changeK() {
  labelSlider("k", `K = ${currentK()}`);
  for (const element of all("h3 .k")) {
    element.textContent = nearestK(element.closest("[data-model]").dataset.model);
  }
  drawMaps();
  update();
}

// Redraw all that depends on the width of the page.
function changeWidth() {
  for (const table of all("table")) fitTable(table);
  drawMaps();
}

// Events

function listenToControls() {
  byId("k").addEventListener("input", changeK);
  byId("sample").addEventListener("input", () => pinSample(byId("sample").value));
  byId("unpin").addEventListener("click", () => setPinned(false));
  for (const entry of all("[data-sample]")) {
    entry.addEventListener("click", () => pinSample(entry.dataset.sample));
  }

  // When a slider is moved with the keyboard, bring the maps that it changes into view.
  for (const slider of all(".controls input")) {
    slider.addEventListener("keydown", (event) => {
      const firstPanel = document.querySelector(".panel");
      if (event.key !== "Tab" && firstPanel.getBoundingClientRect().top > 0) {
        firstPanel.scrollIntoView({ block: "nearest" });
      }
    });
  }
}

function listenToPointer() {
  // A scroll moves the page under a still pointer, and the browser reports that as a move. This
  // listener runs after those of the maps, so they can compare an event with the one before it.
  let previous = null;
  window.addEventListener("pointermove", (event) => {
    previous = event;
  });

  for (const panel of all(".panel")) {
    const map = panel.querySelector(".map");
    map.addEventListener("pointermove", (event) => {
      const moved = event.clientX !== previous?.clientX || event.clientY !== previous?.clientY;
      if (moved && event.pointerType === "mouse") {
        pointAt(panel, pointerPosition(map, event), { select: !isPinned() });
      }
    });
    map.addEventListener("click", (event) => {
      pointAt(panel, pointerPosition(map, event), { select: true });
      setPinned(true);
    });
  }
}

function listenToArrowKeys(panel) {
  const map = panel.querySelector(".map");
  map.addEventListener("focus", () => {
    const byKeyboard = map.matches(":focus-visible");
    if (byKeyboard) panel.scrollIntoView({ block: "nearest" });
  });
  map.addEventListener("keydown", (event) => {
    const step = ARROW_STEPS[event.key];
    if (!step) return;
    event.preventDefault();
    panel.scrollIntoView({ block: "nearest" });
    const [right, down] = step;
    const centreOfNextCell = {
      x: (clampToGrid(currentCell.column + right) + 0.5) / GRID_SIDE,
      y: (clampToGrid(currentCell.row + down) + 0.5) / GRID_SIDE,
    };
    pointAt(panel, centreOfNextCell, { select: true });
  });
}

// Draw the page. `show(sample)` draws the part that differs between tables and images.
function start(show) {
  showSample = show;
  drawCurves(byId("curves"), state);
  listenToControls();
  listenToSearch();
  listenToPointer();
  for (const panel of all(".panel")) listenToArrowKeys(panel);
  window.addEventListener("resize", changeWidth);
  // After Back or a reload, a browser may restore the sliders without sending an input event.
  window.addEventListener("pageshow", () => setTimeout(changeK));
  changeK();
  for (const table of all("table")) fitTable(table);
  document.body.classList.add("ready");
}
