// A map that stays quick and legible at any size: each view draws the most important tokens in it, and labels as
// many as have room. Tokens arrive sorted by importance.
const MOST_DOTS = 3000;
const MOST_LABELS = 700;
const NUDGES = [[0, 0], [0, 0.6], [0, -0.6], [0.7, 0], [-0.7, 0], [0, 1.2], [0, -1.2]]; // in font sizes
const PADDING = 1.12;
const HIGHLIGHT = "#111827";

const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const folded = (text) => text.normalize("NFC").replaceAll("\ufe0f", "").toLowerCase();
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

class Explorer {
  constructor(root) {
    this.maps = dataOf(root);
    [this.choice, this.search, this.plot, this.found, this.neighbours, this.about] =
      ["select", "input", ".map", ".found", ".neighbours", ".about"].map((selector) => root.querySelector(selector));
    this.ruler = element("canvas").getContext("2d");
    // Made once: new options make Plotly start the plot afresh, and two such starts in a row never end.
    const home = { name: "Show everything", icon: Plotly.Icons.home, click: () => this.show(this.everything) };
    this.options = { ...PLOT_OPTIONS, modeBarButtons: [[...BUTTONS, home]], doubleClick: false };
    this.choice.onchange = () => this.open();
    this.search.oninput = () => this.find();
    for (const figure of root.closest("section").querySelectorAll("[data-map]")) {
      figure.onclick = () => {
        this.choice.selectedIndex = Number(figure.dataset.map);
        this.open();
        root.scrollIntoView({ behavior: "smooth", block: "center" });
      };
    }
    this.open();
    this.plot.on("plotly_relayout", () => this.draw(this.plot.layout.xaxis.range, this.plot.layout.yaxis.range));
    this.plot.on("plotly_doubleclick", () => this.show(this.everything));
    this.plot.on("plotly_hover", ({ points }) => this.describe(points[0].customdata));
    addEventListener("resize", () => this.find());
  }

  open() {
    const map = (this.map = this.maps[this.choice.selectedIndex]);
    if (map.line) map.y = map.x.map((_, row) => -row); // one below the other, or the labels would have no room
    this.everything = [...map.labels.keys()];
    this.fontSize = map.font;
    this.ruler.font = `${this.fontSize}px ${FONT}`;
    const keys = map.legend.map(([kind, colour]) => element("span", { textContent: `● ${kind}`, style: `color: ${colour}` }));
    this.about.replaceChildren(map.about, ...keys);
    this.find();
  }

  find() {
    const { labels, names } = this.map;
    const typed = this.search.value.trim();
    const query = folded(typed);
    const rank = (row) => {
      const texts = [labels[row], names?.[row] ?? ""].map(folded);
      return [labels[row] === typed, texts.includes(query), texts.some((text) => text.includes(query))].indexOf(true);
    };
    const ranks = query ? this.everything.map(rank) : [];
    const matches = this.everything.filter((row) => ranks[row] >= 0).sort((a, b) => ranks[a] - ranks[b]);
    const heading = element("h4", { textContent: `${matches.length.toLocaleString("en")} found` });
    this.found.replaceChildren(...(query ? [heading, ...matches.slice(0, 8).map((row) => this.button(row))] : []));
    this.visit(matches[0]);
  }

  // Zoom in on a token, as far as it takes for its surroundings to have room. Without a token, show everything.
  visit(row) {
    const { x, y } = this.map;
    this.chosen = row;
    this.describe(row ?? 0);
    if (row === undefined || x.length <= 200) return this.show(this.everything);
    const distances = x.map((_, other) => Math.hypot(x[other] - x[row], y[other] - y[row]));
    this.show([...this.everything].sort((a, b) => distances[a] - distances[b]).slice(0, 120));
  }

  describe(row) {
    const heading = element("h4", { textContent: `Nearest to ${this.title(row)}` });
    this.neighbours.replaceChildren(heading, ...this.map.near[row].map((other) => this.button(other)));
  }

  title(row) {
    return [this.map.labels[row], this.map.names?.[row]].filter(Boolean).join(" ");
  }

  button(row) {
    return element("button", { textContent: this.title(row), onclick: () => this.visit(row) });
  }

  show(rows) {
    const [xs, ys] = [this.map.x, this.map.y].map((axis) => rows.map((row) => axis[row]).sort((a, b) => a - b));
    const sizes = [this.plot.clientWidth, this.plot.clientHeight];
    let scales = [xs, ys].map((values, axis) => (PADDING * (values.at(-1) - values[0] || 1)) / sizes[axis]);
    if (!this.map.line) scales = scales.map(() => Math.max(...scales));
    const [xRange, yRange] = [xs, ys].map((values, axis) =>
      [-1, 1].map((side) => (values[0] + values.at(-1) + side * scales[axis] * sizes[axis]) / 2),
    );
    this.draw(xRange, yRange);
  }

  // Where the label of each row goes that has room at its point or just beside it. Scales are in pixels per unit.
  placeLabels(rows, xScale, yScale) {
    const { x, y, labels } = this.map;
    const [boxes, places] = [[], new Map()];
    const isFree = ([a, b, half]) =>
      !boxes.some((box) => Math.abs(box[1] - b) < 1.1 * this.fontSize && Math.abs(box[0] - a) < box[2] + half);
    for (const row of rows) {
      const half = this.ruler.measureText(labels[row]).width / 2 + 1;
      const tries = NUDGES.map(([dx, dy]) => [x[row] * xScale + dx * this.fontSize, y[row] * yScale + dy * this.fontSize, half]);
      const box = tries.find(isFree);
      if (box) places.set(row, [box[0] / xScale, box[1] / yScale]);
      if (box && boxes.push(box) >= MOST_LABELS) break;
    }
    return places;
  }

  draw([left, right], [bottom, top]) {
    const { x, y, labels, near, palette, colours } = this.map;
    const chosen = this.chosen === undefined ? [] : [this.chosen, ...near[this.chosen]];
    const inView = (row) => x[row] >= left && x[row] <= right && y[row] >= bottom && y[row] <= top;
    const rows = [...new Set([...chosen, ...this.everything])].filter(inView).slice(0, MOST_DOTS);
    const labelled = this.placeLabels(rows, this.plot.clientWidth / (right - left), this.plot.clientHeight / (top - bottom));
    const colour = (row) => (chosen.includes(row) ? HIGHLIGHT : palette[colours[row]]);
    const points = (rows) => ({
      x: rows.map((row) => labelled.get(row)?.[0] ?? x[row]),
      y: rows.map((row) => labelled.get(row)?.[1] ?? y[row]),
      customdata: rows,
      hoverinfo: "text",
      hovertext: rows.map((row) => `<b>${asText(this.title(row))}</b><br>${asText(near[row].map((other) => labels[other]).join("   "))}`),
    });
    const [named, dots] = [[...labelled.keys()], rows.filter((row) => !labelled.has(row))];
    const spokes = chosen.slice(1).flatMap((row) => [this.chosen, row]);
    const traces = [
      { ...points(spokes), mode: "lines", line: { color: "#f0b429", width: 1.2 }, hoverinfo: "skip" },
      { ...points(chosen.slice(0, 1)), mode: "markers", marker: { color: "#fce588", size: 2 * this.fontSize }, hoverinfo: "skip" },
      { ...points(dots), mode: "markers", marker: { color: dots.map(colour), size: 4, opacity: 0.25 } },
      { ...points(named), mode: "text", text: named.map((row) => asText(labels[row])), textfont: { color: named.map(colour) } },
    ];
    const layout = {
      xaxis: { range: [left, right], visible: false },
      yaxis: { range: [bottom, top], visible: false },
      margin: { l: 0, r: 0, t: 0, b: 0 },
      font: { family: FONT, size: this.fontSize },
      hoverlabel: { bgcolor: "white", bordercolor: "#7b8794", font: { family: FONT, size: 15, color: HIGHLIGHT } },
      showlegend: false,
    };
    Plotly.react(this.plot, traces, layout, this.options);
  }
}

for (const root of document.querySelectorAll(".explorer")) new Explorer(root);
