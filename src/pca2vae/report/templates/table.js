// One row as a table: the file's value and each model's, the worst column first.

function line(tag, contents) {
  const row = document.createElement("tr");
  for (const [at, textContent] of contents.entries()) {
    row.append(Object.assign(document.createElement(at ? tag : "th"), { textContent }));
  }
  return row;
}

function showRow(sample) {
  const chosen = state.chosen.join("/");
  const keys = [...new Set([chosen, ...all(".panel").map(keyOf)])].filter((key) => key in state.rebuilt);
  const heading = (key) => {
    const [name, k] = key.split("/");
    return `${state.models.find((model) => model.name === name).title}, K=${k}`;
  };
  const surprise = state.surprise[sample];
  const order = state.columns.map((_, at) => at).sort((a, b) => surprise[b] - surprise[a]);
  const rows = order.map((at) => {
    const shown = (value) => (value == null ? "" : (state.levels[at][value] ?? String(value)));
    const off = surprise[at] < 0 ? "" : surprise[at].toFixed(1);
    const values = keys.map((key) => shown(state.rebuilt[key][sample][at]));
    const row = line("td", [state.columns[at], state.cells[sample][at], off, ...values]);
    row.classList.toggle("fault", surprise[at] > 3);
    row.cells[1].classList.toggle("gap", !state.cells[sample][at]);
    return row;
  });
  byId("row-name").textContent = describe(sample);
  byId("row").replaceChildren(line("th", ["column", "in the file", "off by", ...keys.map(heading)]), ...rows);
  for (const row of all("#strangest [data-index]")) row.classList.toggle("open", row.dataset.index == sample);
}

for (const row of all("#strangest [data-index]")) {
  row.addEventListener("click", () => {
    byId("sample").value = row.dataset.index;
    pin(true);
    update();
    byId("row-name").scrollIntoView({ block: "nearest" });
    byId("row").rows[1].scrollIntoView({ block: "nearest" });
  });
}
document.body.classList.add("rows");
start(showRow);
