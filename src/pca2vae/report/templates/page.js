// The curves and the maps. Users' text reaches the page through textContent alone. Plotly reads
// markup, so it gets none.
"use strict";

const state = JSON.parse(document.getElementById("state").textContent);
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const MARGIN = { t: 8, r: 8, b: 24, l: 36 }; // .area in page.css
const SYMBOLS = ["circle", "square", "triangle-up", "diamond", "triangle-down"];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const PLANE = state.plane ?? 12;
let cell = [PLANE >> 1, PLANE >> 1];
let show; // draws what belongs to the kind of page, given the sample

const currentK = () => state.ks[byId("k").value];
const distance = (k) => Math.abs(Math.log(k / currentK()));

// A model that was not fitted at the slider's K is shown at its nearest one.
function keyOf({ dataset: { model } }) {
  const ks = state.ks.filter((k) => `${model}/${k}` in state.fits);
  return `${model}/${ks.sort((a, b) => distance(a) - distance(b))[0]}`;
}

const clamp = (index) => Math.max(0, Math.min(PLANE - 1, index));
const pin = (pinned) => (byId("unpin").hidden = !pinned);

// Where a sample lies on a map, from its top left corner, as shares of its sides.
function place(fit, index) {
  const [[left, right], [bottom, top]] = fit.range;
  const [x, y] = [fit.points[0][index], fit.points[1][index]];
  return [(x - left) / (right - left), (top - y) / (top - bottom)];
}

function announce(id, content) {
  byId(`${id}-shown`).textContent = content;
  byId(id).setAttribute("aria-valuetext", content);
}

function describe(sample) {
  const [name, label] = [state.names[sample], state.labels?.[sample]];
  const repeated = ["/", ","].some((mark) => name.startsWith(label + mark));
  return label && !repeated ? `${name}, label ${label}` : name;
}

function markOverflow() {
  for (const box of all(".scroll")) box.classList.toggle("wider", box.scrollWidth > box.clientWidth + 1);
}

function update() {
  const sample = Number(byId("sample").value);
  announce("sample", describe(sample));
  for (const panel of all(".panel")) {
    const [x, y] = place(state.fits[keyOf(panel)], sample);
    Object.assign(panel.querySelector(".ring").style, { left: `${100 * x}%`, top: `${100 * y}%` });
    const [left, top, width] = [...cell, 1].map((cells) => `${(100 * cells) / PLANE}%`);
    Object.assign(panel.querySelector(".spot").style, { left, top, width, height: width });
  }
  show(sample);
  markOverflow();
}

function changeK() {
  announce("k", `K = ${currentK()}`);
  for (const element of all("h3 .k")) element.textContent = keyOf(element.closest("[data-model]")).split("/")[1];
  const colours = state.palette.length;
  const marker = {
    size: 6,
    opacity: 0.8,
    color: state.groups.map((group) => state.palette[group % colours]),
    symbol: state.groups.map((group) => SYMBOLS[Math.floor(group / colours)]),
  };
  for (const panel of all(".panel")) {
    const { points, range } = state.fits[keyOf(panel)];
    const axis = (at) => ({ range: [...range[at]], zeroline: false, tickfont: { size: 10 } });
    Plotly.newPlot(
      panel.querySelector(".plot"),
      [{ x: points[0], y: points[1], mode: "markers", marker }],
      { margin: MARGIN, xaxis: axis(0), yaxis: axis(1) },
      { staticPlot: true, responsive: true },
    );
  }
  update();
}

// Move to a spot on one map and, if asked, pick the sample nearest to it there.
function point(panel, x, y, picking) {
  cell = [x, y].map((share) => clamp(Math.floor(share * PLANE)));
  const distances = state.names.map((_, index) => {
    const at = place(state.fits[keyOf(panel)], index);
    return Math.hypot(at[0] - x, at[1] - y);
  });
  if (picking) byId("sample").value = distances.indexOf(Math.min(...distances));
  update();
}

function drawCurves() {
  const ks = [...new Set(state.curves.flatMap((curve) => curve.k))].filter(Boolean).sort((a, b) => a - b);
  const traces = state.curves.map(({ k, value, margin, colour }, index) => {
    const look = { line: { color: colour, dash: k[0] ? "solid" : "dot" }, hoverinfo: "x+y" };
    if (!k[0]) return { x: [ks[0], ks.at(-1)], y: [value[0], value[0]], mode: "lines", ...look };
    const error_y = { array: margin, visible: margin.some(Boolean), thickness: 1, width: 2 };
    const marker = { symbol: SYMBOLS[index % SYMBOLS.length], size: 7 };
    return { x: k, y: value, error_y, mode: "lines+markers", marker, ...look };
  });
  const own = state.curves.find((curve) => curve.name === state.chosen?.[0]);
  if (own) {
    const marker = { symbol: "circle-open", size: 20, color: "#000", line: { width: 2 } };
    traces.push({ x: [state.chosen[1]], y: [own.value[own.k.indexOf(state.chosen[1])]], marker, hoverinfo: "skip" });
  }
  const tickvals = ks.reduce((kept, k) => (k >= 1.3 * (kept.at(-1) ?? 0) ? [...kept, k] : kept), []);
  const layout = {
    margin: { t: 10, r: 10, b: 45, l: 55 },
    showlegend: false,
    xaxis: { title: { text: "K" }, type: "log", tickvals, fixedrange: true },
    yaxis: { title: { text: state.measure }, rangemode: "tozero", fixedrange: true },
  };
  Plotly.newPlot("curves", traces, layout, { displayModeBar: false, responsive: true });
}

function listen() {
  byId("k").addEventListener("input", changeK);
  byId("sample").addEventListener("input", () => (pin(true), update()));
  byId("unpin").addEventListener("click", () => pin(false));
  addEventListener("resize", markOverflow);
  // A browser may put the controls back as they were left, and says nothing when it does.
  addEventListener("pageshow", () => setTimeout(changeK));
  // A scroll moves the page under the pointer, which the browser reports as a move.
  let last;
  addEventListener("pointermove", ({ clientX, clientY }) => (last = `${clientX},${clientY}`));
  for (const panel of all(".panel")) {
    const map = panel.querySelector(".map");
    const at = ({ clientX, clientY }) => {
      const box = map.querySelector(".area").getBoundingClientRect();
      return [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
    };
    map.addEventListener("pointermove", (event) => {
      const moved = event.pointerType === "mouse" && last !== `${event.clientX},${event.clientY}`;
      if (moved) point(panel, ...at(event), byId("unpin").hidden);
    });
    map.addEventListener("click", (event) => (pin(true), point(panel, ...at(event), true)));
    map.addEventListener("focus", () => map.matches(":focus-visible") && panel.scrollIntoView({ block: "nearest" }));
    map.addEventListener("keydown", (event) => {
      const step = ARROWS[event.key];
      if (!step) return;
      event.preventDefault();
      panel.scrollIntoView({ block: "nearest" });
      point(panel, ...cell.map((index, axis) => (clamp(index + step[axis]) + 0.5) / PLANE), true);
    });
  }
  // With the keyboard on a slider, bring the maps that it changes into view.
  for (const slider of all(".controls input")) {
    slider.addEventListener("keydown", ({ key }) => {
      const first = all(".panel")[0];
      if (key !== "Tab" && first.getBoundingClientRect().top > 0) first.scrollIntoView({ block: "nearest" });
    });
  }
}

function start(own) {
  show = own;
  drawCurves();
  listen();
  changeK();
  document.body.classList.add("ready");
}
