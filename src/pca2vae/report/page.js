// Users' text reaches the page through textContent alone. Plotly reads markup, so it gets none.
"use strict";

const state = JSON.parse(document.getElementById("state").textContent);
const byId = (id) => document.getElementById(id);
const MARGIN = { t: 8, r: 8, b: 24, l: 36 }; // .area in page.css
const SYMBOLS = ["circle", "square", "triangle-up", "diamond", "triangle-down"];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const panels = [...document.querySelectorAll(".panel")];
const samples = state.names.length;
let cell = [state.plane >> 1, state.plane >> 1];

const currentK = () => state.ks[byId("k").value];
const fitOf = (element) => state.fits[`${element.dataset.model}/${currentK()}`];
const clamp = (index) => Math.max(0, Math.min(state.plane - 1, index));

// Where a sample lies on a map, from its top left corner, as shares of its sides.
function place(fit, index) {
  const [[left, right], [bottom, top]] = fit.range;
  const [x, y] = [fit.points[0][index], fit.points[1][index]];
  return [(x - left) / (right - left), (top - y) / (top - bottom)];
}

function text(tag, content) {
  return Object.assign(document.createElement(tag), { textContent: content, title: content });
}

// Four digits, but never fewer than the whole part has.
const number = (value) => (Math.abs(value) >= 1000 ? value.toFixed(0) : value.toPrecision(4));

function show(element, views, index) {
  if (views.values) {
    const pair = (name, at) => [text("small", name), text("span", number(views.values[index][at]))];
    element.replaceChildren(...state.columns.flatMap(pair));
    return;
  }
  const canvas = element.firstChild ?? element.appendChild(document.createElement("canvas"));
  const [width, height] = views.size;
  Object.assign(canvas, { width, height });
  const x = (index % views.across) * views.cell[0];
  const y = Math.floor(index / views.across) * views.cell[1];
  canvas.getContext("2d").drawImage(views.image, x, y, width, height, 0, 0, width, height);
}

function announce(id, content) {
  byId(`${id}-shown`).textContent = content;
  byId(id).setAttribute("aria-valuetext", content);
}

function update() {
  const sample = Number(byId("sample").value);
  const [name, label] = [state.names[sample], state.labels?.[sample]];
  announce("sample", label && !name.includes(label) ? `${name} (${label})` : name);
  for (const panel of panels) {
    const fit = fitOf(panel);
    const part = (selector) => panel.querySelector(selector);
    show(part(".original"), state.originals, sample);
    show(part(".rebuilt"), fit.views, sample);
    show(part(".drawn"), fit.views, samples + cell[1] * state.plane + cell[0]);
    part(".error").textContent = fit.errors[sample].toFixed(3);
    const [x, y] = place(fit, sample);
    Object.assign(part(".ring").style, { left: `${100 * x}%`, top: `${100 * y}%` });
    const [left, top, width] = [...cell, 1].map((cells) => `${(100 * cells) / state.plane}%`);
    Object.assign(part(".spot").style, { left, top, width, height: width });
  }
  const [pair, blend] = [byId("pair").selectedIndex, Number(byId("blend").value)];
  announce("blend", `${Math.round((100 * blend) / (state.blends - 1))}% of the way`);
  show(byId("from"), state.originals, state.pairs[pair][0]);
  show(byId("to"), state.originals, state.pairs[pair][1]);
  for (const element of document.querySelectorAll(".blended")) {
    show(element, fitOf(element).views, samples + state.plane ** 2 + pair * state.blends + blend);
  }
}

function changeK() {
  announce("k", `K = ${currentK()}`);
  const colours = state.palette.length;
  const marker = {
    size: 6,
    opacity: 0.8,
    color: state.groups.map((group) => state.palette[group % colours]),
    symbol: state.groups.map((group) => SYMBOLS[Math.floor(group / colours)]),
  };
  for (const panel of panels) {
    const { points, range } = fitOf(panel);
    const axis = (at) => ({ range: [...range[at]], zeroline: false, tickfont: { size: 10 } });
    Plotly.react(
      panel.querySelector(".plot"),
      [{ x: points[0], y: points[1], mode: "markers", marker }],
      { margin: MARGIN, xaxis: axis(0), yaxis: axis(1) },
      { staticPlot: true, responsive: true },
    );
  }
  for (const lists of document.querySelectorAll(".misfits")) {
    lists.hidden = Number(lists.dataset.k) !== currentK();
  }
  update();
}

// Move to a spot on one map, and pick the sample nearest to it there.
function point(panel, x, y) {
  cell = [x, y].map((share) => clamp(Math.floor(share * state.plane)));
  const distances = state.names.map((_, index) => {
    const at = place(fitOf(panel), index);
    return Math.hypot(at[0] - x, at[1] - y);
  });
  byId("sample").value = distances.indexOf(Math.min(...distances));
  update();
}

function drawCurves() {
  const both = new Set(state.curves.map((curve) => curve.split)).size > 1;
  const traces = state.curves.map((curve) => {
    const index = state.models.findIndex((model) => model.name === curve.model);
    const { title, colour } = state.models[index];
    return {
      x: curve.k,
      y: curve.mse,
      error_y: { array: curve.spread, visible: curve.spread.some(Boolean), thickness: 1 },
      name: `${title}, ${curve.split}`,
      mode: "lines+markers",
      marker: { symbol: SYMBOLS[index % SYMBOLS.length], size: 8 },
      line: { color: colour, dash: both && curve.split === "training" ? "dot" : "solid" },
    };
  });
  const layout = {
    margin: { t: 10, r: 10, b: 45, l: 55 },
    legend: { orientation: "h", y: 1, yanchor: "bottom" },
    xaxis: { title: { text: "K" }, type: "log", tickvals: state.ks, fixedrange: true },
    yaxis: { title: { text: "MSE (standardized units)" }, rangemode: "tozero", fixedrange: true },
  };
  Plotly.newPlot("curves", traces, layout, { displayModeBar: false, responsive: true });
}

function listen() {
  byId("k").addEventListener("input", changeK);
  for (const id of ["sample", "pair", "blend"]) byId(id).addEventListener("input", update);
  for (const panel of panels) {
    const map = panel.querySelector(".map");
    for (const type of ["pointermove", "pointerdown"]) {
      map.addEventListener(type, ({ clientX, clientY }) => {
        const box = map.querySelector(".area").getBoundingClientRect();
        point(panel, (clientX - box.left) / box.width, (clientY - box.top) / box.height);
      });
    }
    map.addEventListener("keydown", (event) => {
      const step = ARROWS[event.key];
      if (!step) return;
      event.preventDefault();
      point(panel, ...cell.map((index, at) => (clamp(index + step[at]) + 0.5) / state.plane));
    });
  }
}

async function start() {
  drawCurves();
  const all = [state.originals, ...Object.values(state.fits).map((fit) => fit.views)];
  const loaded = (views) =>
    new Promise((onload) => (views.image = Object.assign(new Image(), { onload, src: views.sheet })));
  await Promise.all(all.filter((views) => views.sheet).map(loaded));
  listen();
  changeK();
  document.body.classList.add("ready");
}

start();
