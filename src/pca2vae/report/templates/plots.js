// Drawing the curves over K and the maps of the codes.
//
// A plot is drawn in an element of the class "area". A position in it is {x, y}, each from 0 to 1,
// measured from its top left corner. In SVG these are percentages, so a plot follows its area's size.

const SVG = "http://www.w3.org/2000/svg";
const MAX_TICKS = 6;
const TICK_STEPS = [1, 2, 5, 10]; // times a power of ten
const MIN_TICK_GAP = 0.09; // of an axis: the labels of two values of K that are any closer overlap
const CURVES_MARGIN = 0.05; // the space around the curves, as a share of their range
const CHOSEN_RADIUS = 10; // pixels
const DOT_OPACITY = 0.8;
const MANY_DOTS = 1000; // more dots than this are drawn smaller, so that they hide fewer others
const SMALL_DOT_SCALE = 0.5;

function percent(share) {
  return `${100 * share}%`;
}

// A function that takes `start` to 0 and `end` to 1.
function linearScale(start, end) {
  return (value) => (value - start) / (end - start || 1);
}

function addSvg(parent, tag, attributes) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  parent.append(element);
  return element;
}

function addLine(svg, from, to, attributes) {
  const ends = { x1: percent(from.x), y1: percent(from.y), x2: percent(to.x), y2: percent(to.y) };
  addSvg(svg, "line", { ...ends, ...attributes });
}

// Axes

// The multiples of a round step between `low` and `high`.
function roundTicks(low, high) {
  const leastStep = (high - low) / MAX_TICKS;
  const power = 10 ** Math.floor(Math.log10(leastStep));
  const step = power * TICK_STEPS.find((multiple) => multiple * power >= leastStep);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  // Twelve digits turn 0.30000000000000004 into 0.3.
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(12)));
}

// A tick's value, with an exponent if that is shorter.
function tickLabel(value) {
  const plain = String(value);
  const scientific = value.toExponential();
  return scientific.length < plain.length ? scientific : plain;
}

// Clear `svg` and draw a labelled grid. Each axis is {ticks, scale}.
function drawAxes(svg, xAxis, yAxis) {
  svg.replaceChildren();
  for (const tick of xAxis.ticks) {
    const x = xAxis.scale(tick);
    addLine(svg, { x, y: 0 }, { x, y: 1 }, { class: "grid" });
    const place = { x: percent(x), y: "100%", dy: "1.3em", "text-anchor": "middle" };
    addSvg(svg, "text", place).textContent = tickLabel(tick);
  }
  for (const tick of yAxis.ticks) {
    const y = yAxis.scale(tick);
    addLine(svg, { x: 0, y }, { x: 1, y }, { class: "grid" });
    const place = { x: "-0.3em", y: percent(y), dy: "0.35em", "text-anchor": "end" };
    addSvg(svg, "text", place).textContent = tickLabel(tick);
  }
}

// The maps

function mapScales(fit) {
  const [[left, right], [bottom, top]] = fit.range;
  return { x: linearScale(left, right), y: linearScale(top, bottom) };
}

// The position of each sample on a fit's map.
function mapPositions(fit) {
  const scale = mapScales(fit);
  const [xs, ys] = fit.points;
  return xs.map((x, sample) => ({ x: scale.x(x), y: scale.y(ys[sample]) }));
}

// The dots go on a canvas, since thousands of SVG elements would make the page slow.
// Among images, the dots of training ones are hollow if others were held out.
function drawMap(area, fit, { groups, palette, markers, sheets }) {
  const scale = mapScales(fit);
  const [xRange, yRange] = fit.range;
  drawAxes(
    area.querySelector("svg"),
    { ticks: roundTicks(...xRange), scale: scale.x },
    { ticks: roundTicks(...yRange), scale: scale.y },
  );

  const canvas = area.querySelector("canvas");
  canvas.width = area.clientWidth * devicePixelRatio;
  canvas.height = area.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.globalAlpha = DOT_OPACITY;
  const shapes = markers.map((outline) => new Path2D(outline));
  const size = devicePixelRatio * (groups.length > MANY_DOTS ? SMALL_DOT_SCALE : 1);
  for (const [sample, { x, y }] of mapPositions(fit).entries()) {
    // When the colours run out, they repeat with the next marker.
    const group = groups[sample];
    const shape = shapes[Math.floor(group / palette.length)];
    context.fillStyle = context.strokeStyle = palette[group % palette.length];
    context.setTransform(size, 0, 0, size, x * canvas.width, y * canvas.height);
    const isHollow = sheets && fit.heldOut.length > 0 && !fit.heldOut.includes(sample);
    if (isHollow) context.stroke(shape);
    else context.fill(shape);
  }
}

// The curves over K

// A baseline has no K, which the state gives as 0. It is drawn as a level line across the plot.
function isBaseline(curve) {
  return curve.k[0] === 0;
}

// A logarithmic axis, with a tick at each K that has room for one.
function kAxis(curves) {
  const distinctKs = new Set(curves.flatMap((curve) => curve.k));
  const ks = [...distinctKs].filter((k) => k > 0).sort((a, b) => a - b);
  const low = Math.log(ks[0]);
  const high = Math.log(ks.at(-1));
  const margin = CURVES_MARGIN * (high - low || 1);
  const scaleOfLog = linearScale(low - margin, high + margin);
  const scale = (k) => scaleOfLog(Math.log(k));

  const ticks = [];
  for (const k of ks) {
    if (ticks.length === 0 || scale(k) - scale(ticks.at(-1)) >= MIN_TICK_GAP) ticks.push(k);
  }
  return { ticks, scale };
}

// An axis that includes 0 and every interval.
function scoreAxis(curves) {
  const ends = curves.flatMap(({ value, margin }) =>
    value.flatMap((score, index) => [score - margin[index], score + margin[index]]),
  );
  const low = (1 + CURVES_MARGIN) * Math.min(0, ...ends);
  const high = (1 + CURVES_MARGIN) * Math.max(0, ...ends) || 1;
  return { ticks: roundTicks(low, high), scale: linearScale(high, low) };
}

// `position(k, score)` is where a point lies. `chosenK`, if the curve has it, gets a circle.
function drawCurve(svg, curve, marker, position, chosenK) {
  const stroke = curve.colour;
  let previous = null;
  for (const [index, k] of curve.k.entries()) {
    const score = curve.value[index];
    const margin = curve.margin[index];
    const point = position(k, score);
    if (previous) addLine(svg, previous, point, { stroke, class: "curve" });
    previous = point;
    if (margin > 0) {
      const bar = { stroke, class: "errorbar" };
      addLine(svg, position(k, score - margin), position(k, score + margin), bar);
    }

    // An inner svg has its origin at the point, and measures in pixels from there.
    const atPoint = addSvg(svg, "svg", { x: percent(point.x), y: percent(point.y) });
    addSvg(atPoint, "path", { d: marker, fill: stroke, stroke });
    addSvg(atPoint, "title", {}).textContent = `${curve.title}, K = ${k}: ${score.toPrecision(3)}`;
    if (k === chosenK) addSvg(atPoint, "circle", { r: CHOSEN_RADIUS, class: "chosen" });
  }
}

function drawCurves(area, { curves, markers, chosen }) {
  const svg = area.querySelector("svg");
  const xAxis = kAxis(curves);
  const yAxis = scoreAxis(curves);
  drawAxes(svg, xAxis, yAxis);

  const position = (k, score) => ({ x: xAxis.scale(k), y: yAxis.scale(score) });
  const [chosenModel, chosenK] = chosen ?? [];
  for (const [index, curve] of curves.entries()) {
    if (isBaseline(curve)) {
      const y = yAxis.scale(curve.value[0]);
      addLine(svg, { x: 0, y }, { x: 1, y }, { stroke: curve.colour, class: "baseline" });
    } else {
      const marker = markers[index % markers.length];
      drawCurve(svg, curve, marker, position, curve.name === chosenModel ? chosenK : null);
    }
  }
}
