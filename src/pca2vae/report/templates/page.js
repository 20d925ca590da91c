// The curves over K and the maps of the codes, which the pages for tables and for images share.
// table.js or images.js follows this script and calls start().
//
// A "sample" is the index of one of the page's rows or images. A "fit key" is "MODEL/K".
// Users' text reaches the page only through textContent. Plotly reads markup, so it gets none.
"use strict";

const state = JSON.parse(document.getElementById("state").textContent);

const MAP_MARGIN = { t: 8, r: 8, b: 24, l: 36 }; // must match .area in page.css
const SYMBOLS = ["circle", "square", "triangle-up", "diamond", "triangle-down"];
const ARROW_STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const MIN_TICK_RATIO = 1.3; // the labels of two values of K that are any closer would overlap
// A map is divided into cells. The arrow keys move by one cell, and for images each is decoded.
const GRID_SIDE = state.gridSide ?? 12;

let currentCell = { column: Math.floor(GRID_SIDE / 2), row: Math.floor(GRID_SIDE / 2) };
let showSample = null; // the function that start() was given

// Elements and controls

function byId(id) {
  return document.getElementById(id);
}

function all(selector, within = document) {
  return [...within.querySelectorAll(selector)];
}

function percent(share) {
  return `${100 * share}%`;
}

function currentK() {
  return state.ks[byId("k").value];
}

// While a sample is pinned, moving the pointer over a map does not select another.
function isPinned() {
  return !byId("unpin").hidden;
}

function setPinned(pinned) {
  byId("unpin").hidden = !pinned;
}

// Show a slider's value in words, beside it and to screen readers.
function labelSlider(id, text) {
  byId(`${id}-label`).textContent = text;
  byId(id).setAttribute("aria-valuetext", text);
}

// The sample's name, and its label unless the name starts with that.
function describeSample(sample) {
  const name = state.names[sample];
  const label = state.labels?.[sample];
  if (!label || name.startsWith(`${label}/`) || name.startsWith(`${label},`)) return name;
  return `${name}, label ${label}`;
}

// page.css puts a notice above each table that is flagged.
function flagWideTables() {
  for (const box of all(".scroll")) {
    box.classList.toggle("wider", box.scrollWidth > box.clientWidth + 1);
  }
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

// A position on a map is {x, y}, each from 0 to 1, measured from its top left corner.
function samplePosition(fit, sample) {
  const [[left, right], [bottom, top]] = fit.range;
  const [xs, ys] = fit.points;
  return { x: (xs[sample] - left) / (right - left), y: (top - ys[sample]) / (top - bottom) };
}

function pointerPosition(map, event) {
  const box = map.querySelector(".area").getBoundingClientRect();
  return { x: (event.clientX - box.left) / box.width, y: (event.clientY - box.top) / box.height };
}

function nearestSample(fit, position) {
  const distances = state.names.map((_, sample) => {
    const { x, y } = samplePosition(fit, sample);
    return Math.hypot(x - position.x, y - position.y);
  });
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
    const { x, y } = samplePosition(state.fits[fitKey(panel)], sample);
    const ring = panel.querySelector(".ring");
    ring.style.left = percent(x);
    ring.style.top = percent(y);

    const square = panel.querySelector(".square");
    square.style.left = percent(currentCell.column / GRID_SIDE);
    square.style.top = percent(currentCell.row / GRID_SIDE);
    square.style.width = percent(1 / GRID_SIDE);
    square.style.height = percent(1 / GRID_SIDE);
  }
  showSample(sample);
  flagWideTables();
}

function drawMap(panel) {
  const fit = state.fits[fitKey(panel)];
  const [x, y] = fit.points;
  const [xRange, yRange] = fit.range;
  // When the colours run out, they repeat with the next symbol.
  const colours = state.palette.length;
  const marker = {
    size: 6,
    opacity: 0.8,
    color: state.groups.map((group) => state.palette[group % colours]),
    symbol: state.groups.map((group) => SYMBOLS[Math.floor(group / colours)]),
  };
  const axis = (range) => ({ range: [...range], zeroline: false, tickfont: { size: 10 } });
  Plotly.newPlot(
    panel.querySelector(".plot"),
    [{ x, y, mode: "markers", marker }],
    { margin: MAP_MARGIN, xaxis: axis(xRange), yaxis: axis(yRange) },
    { staticPlot: true, responsive: true },
  );
}

// Redraw all that depends on K.
function changeK() {
  labelSlider("k", `K = ${currentK()}`);
  for (const element of all("h3 .k")) {
    element.textContent = nearestK(element.closest("[data-model]").dataset.model);
  }
  for (const panel of all(".panel")) drawMap(panel);
  update();
}

// The curves over K

// A baseline has no K, which the state gives as 0. It is drawn as a level line across the plot.
function isBaseline(curve) {
  return curve.k[0] === 0;
}

function baselineTrace(curve, ks) {
  return {
    x: [ks[0], ks.at(-1)],
    y: [curve.value[0], curve.value[0]],
    mode: "lines",
    line: { color: curve.colour, dash: "dot" },
    hoverinfo: "x+y",
  };
}

function modelTrace(curve, index) {
  return {
    x: curve.k,
    y: curve.value,
    error_y: { array: curve.margin, visible: curve.margin.some(Boolean), thickness: 1, width: 2 },
    mode: "lines+markers",
    marker: { symbol: SYMBOLS[index % SYMBOLS.length], size: 7 },
    line: { color: curve.colour, dash: "solid" },
    hoverinfo: "x+y",
  };
}

// A circle around the recommended model and K, or null if that is on no curve.
function chosenTrace() {
  if (!state.chosen) return null;
  const [model, k] = state.chosen;
  const curve = state.curves.find(({ name }) => name === model);
  if (!curve) return null;
  return {
    x: [k],
    y: [curve.value[curve.k.indexOf(k)]],
    marker: { symbol: "circle-open", size: 20, color: "#000", line: { width: 2 } },
    hoverinfo: "skip",
  };
}

function spacedTicks(ks) {
  const ticks = [];
  for (const k of ks) {
    if (ticks.length === 0 || k >= MIN_TICK_RATIO * ticks.at(-1)) ticks.push(k);
  }
  return ticks;
}

function drawCurves() {
  const distinctKs = new Set(state.curves.flatMap((curve) => curve.k));
  const ks = [...distinctKs].filter((k) => k > 0).sort((a, b) => a - b);
  const traces = state.curves.map((curve, index) =>
    isBaseline(curve) ? baselineTrace(curve, ks) : modelTrace(curve, index),
  );
  const chosen = chosenTrace();
  if (chosen) traces.push(chosen);

  const layout = {
    margin: { t: 10, r: 10, b: 45, l: 55 },
    showlegend: false,
    xaxis: { title: { text: "K" }, type: "log", tickvals: spacedTicks(ks), fixedrange: true },
    yaxis: { title: { text: state.measure }, rangemode: "tozero", fixedrange: true },
  };
  Plotly.newPlot("curves", traces, layout, { displayModeBar: false, responsive: true });
}

// Events

function listenToControls() {
  byId("k").addEventListener("input", changeK);
  byId("sample").addEventListener("input", () => {
    setPinned(true);
    update();
  });
  byId("unpin").addEventListener("click", () => setPinned(false));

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
      setPinned(true);
      pointAt(panel, pointerPosition(map, event), { select: true });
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
  drawCurves();
  listenToControls();
  listenToPointer();
  for (const panel of all(".panel")) listenToArrowKeys(panel);
  window.addEventListener("resize", flagWideTables);
  // After Back or a reload, a browser may restore the sliders without sending an input event.
  window.addEventListener("pageshow", () => setTimeout(changeK));
  changeK();
  document.body.classList.add("ready");
}
