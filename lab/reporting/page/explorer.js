// Maps that stay quick and legible at any size: each view draws the most important tokens in it, and labels as many as
// have room. Tokens arrive sorted by importance. A view is a centre and a scale, in pixels for a unit of the map.
const FONT = getComputedStyle(document.body).fontFamily;
const LISTED = 200; // matches, before the rest are asked for
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const asText = (text) => element("p", { textContent: text }).innerHTML;
const folded = (text) => text.normalize("NFC").replaceAll("\ufe0f", "").toLowerCase();
const title = (map, row) => [map.labels[row], map.names[row]].filter(Boolean).join(" ");
const ruler = element("canvas").getContext("2d");

// The moves that a label may make, in half lines, the shortest first.
function moves(sideways, upwards) {
  const range = (most) => Array.from({ length: 2 * most + 1 }, (_, step) => step - most);
  return range(sideways).flatMap((dx) => range(upwards).map((dy) => [dx, dy])).sort((a, b) => Math.hypot(...a) - Math.hypot(...b));
}
const MOVES = { crowd: moves(1, 2), few: moves(16, 16), line: moves(0, 60), fewOnLine: moves(12, 30).sort((a, b) => Math.abs(a[0] >> 1) - Math.abs(b[0] >> 1)) };

function viewOf(svg, map, rows = [...map.labels.keys()]) {
  const [xs, ys] = [map.x, map.y].map((axis) => rows.map((row) => axis[row]).sort((a, b) => a - b));
  const scale = Math.min(svg.clientWidth / (xs.at(-1) - xs[0] || 1), svg.clientHeight / (ys.at(-1) - ys[0] || 1));
  return { x: (xs[0] + xs.at(-1)) / 2, y: (ys[0] + ys.at(-1)) / 2, scale: 0.88 * scale };
}

function draw(svg, map, view, font, pinned) {
  const [width, height] = [svg.clientWidth, svg.clientHeight];
  const point = (row) => [width / 2 + (map.x[row] - view.x) * view.scale, height / 2 - (map.y[row] - view.y) * view.scale];
  const fits = ([x, y], half = 0, tall = 0) => x >= half && x <= width - half && y >= tall && y <= height - tall;
  const chosen = pinned === undefined ? [] : [pinned, ...map.near[pinned]];
  let rows = [...map.labels.keys()].filter((row) => fits(point(row)));
  const few = rows.length <= FEW;
  if (!few) rows = [...new Set([...chosen.filter((row) => fits(point(row))), ...rows])].slice(0, (width * height) / 200);
  if (few) font = Math.min(font, Math.sqrt((width * height) / rows.length) / 3);
  const tries = MOVES[map.line ? (few ? "fewOnLine" : "line") : few ? "few" : "crowd"];
  const [places, bands, line] = [new Map(), {}, 1.15 * font]; // bands: the labels in each line of the picture
  const isFree = ([x, y], half) =>
    [-1, 0, 1].every((step) => !bands[Math.floor(y / line) + step]?.some(([a, b, other]) => Math.abs(b - y) < line && Math.abs(a - x) < half + other));
  ruler.font = `${font}px ${FONT}`;
  for (const row of rows) {
    const [[x, y], half] = [point(row), ruler.measureText(map.labels[row]).width / 2 + 1.5];
    const moved = ([dx, dy]) => [Math.max(half, Math.min(x + (dx * line) / 2, width - half)), y + dy * 0.51 * line];
    const move = tries.find((move) => !(map.line && Math.abs(move[1]) < 2) && fits(moved(move), 0, line / 2) && isFree(moved(move), half));
    if (!move) continue;
    places.set(row, moved(move));
    (bands[Math.floor(moved(move)[1] / line)] ??= []).push([...moved(move), half]);
  }
  const place = (row) => places.get(row) ?? point(row);
  const at = ([x, y], prefix = "") => `${prefix}x="${x.toFixed(1)}" ${prefix}y="${y.toFixed(1)}"`;
  const path = (pairs, colour) => `<path d="${pairs.map(([from, to]) => `M${from}L${to}`).join("")}" stroke="${colour}"/>`;
  const paint = (row) => `data-row="${row}" fill="${map.palette[map.colours[row]]}"`;
  const away = [...places.keys()].filter((row) => map.line || (few && Math.hypot(...place(row).map((value, axis) => value - point(row)[axis])) > 1.5 * font));
  const dots = [...away, ...rows.filter((row) => !places.has(row))];
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.innerHTML = [
    path(away.map((row) => [point(row), place(row)]), "#e4e8ec"),
    path(map.line ? [[[0, height / 2], [width, height / 2]]] : [], "#7b8794"),
    path(chosen.slice(1).map((row) => [place(pinned), place(row)]), "#f0b429"),
    ...chosen.slice(0, 1).map((row) => `<circle ${at(place(row), "c")} r="${font}" fill="#fce588"/>`),
    ...dots.map((row) => `<circle ${at(point(row), "c")} r="${font / 6}" opacity="${few ? 0.7 : 0.2}" ${paint(row)}/>`),
    `<g font-size="${font}" text-anchor="middle" dominant-baseline="central">`,
    ...[...places].map(([row, centre]) => `<text ${at(centre)} ${paint(row)}>${asText(map.labels[row])}</text>`),
    "</g>",
  ].join("");
}

function save(svg, name) {
  const file = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
  element("a", { href: URL.createObjectURL(file), download: `${name}.svg` }).click();
}

class Explorer {
  constructor(root) {
    const find = (selector) => root.querySelector(selector);
    [this.choice, this.search, this.svg, this.found, this.neighbours, this.about] = ["select", "input", ".map", ".found", ".neighbours", ".about"].map(find);
    [this.maps, this.id, this.opening] = [JSON.parse(find("script").textContent), root.closest("section").id, this.choice.selectedIndex];
    this.thumbnails = [...root.closest("section").querySelectorAll(".gallery svg")];
    this.thumbnails.forEach((svg, number) => {
      svg.parentNode.onclick = () => {
        this.choose(number);
        root.scrollIntoView({ behavior: "smooth", block: "center" });
      };
    });
    this.choice.onchange = () => this.choose(this.choice.selectedIndex);
    this.search.oninput = () => this.find();
    find(".save").onclick = () => this.save();
    for (const button of root.querySelectorAll("[data-zoom]")) button.onclick = () => this.zoom(button.dataset.zoom);
    this.svg.onpointerdown = (event) => this.press(event);
    this.svg.onpointerover = ({ target }) => this.pinned === undefined && target.dataset.row && this.describe(+target.dataset.row);
    for (const event of ["popstate", "pageshow"]) addEventListener(event, () => this.open());
    addEventListener("resize", () => this.svg.clientWidth !== this.width && this.fit());
    this.fit();
  }

  fit() {
    this.width = this.svg.clientWidth;
    this.thumbnails.forEach((svg, number) => draw(svg, this.maps[number], viewOf(svg, this.maps[number]), 10 * this.maps[number].scale));
    this.open();
  }

  // The history holds the choice, so that Back shows the run that was shown then.
  choose(number) {
    history.pushState({ ...history.state, [this.id]: number }, "");
    this.open();
  }

  open() {
    const number = history.state?.[this.id];
    this.choice.selectedIndex = number < this.maps.length ? number : this.opening;
    const map = (this.map = this.maps[this.choice.selectedIndex]);
    const keys = map.legend.map(([kind, colour]) => element("span", { textContent: `● ${kind}`, style: `color: ${colour}` }));
    this.about.replaceChildren(`${map.title} (${map.caption})`, ...keys);
    this.find();
  }

  find(listed = LISTED) {
    const { labels, names } = this.map;
    const typed = this.search.value.trim();
    const query = folded(typed);
    const ranks = labels.map((label, row) => {
      const texts = query ? [label, names[row] ?? ""].map(folded) : [];
      return [label === typed, texts.includes(query), texts.some((text) => text.includes(query))].indexOf(true);
    });
    const matches = [...labels.keys()].filter((row) => ranks[row] >= 0).sort((a, b) => ranks[a] - ranks[b]);
    const heading = element("h4", { textContent: `${matches.length.toLocaleString("en")} found` });
    this.found.replaceChildren(...(query ? [heading, ...matches.slice(0, listed).map((row) => this.button(row))] : []));
    if (matches.length > listed) this.found.append(element("button", { textContent: "Show all…", onclick: () => this.find(Infinity) }));
    this.visit(matches[0]);
  }

  // Pin a token and zoom in until its surroundings have room. Without a token, show everything.
  visit(row) {
    const { x, y } = this.map;
    const distances = x.map((_, other) => Math.hypot(x[other] - x[row], y[other] - y[row]));
    const around = row === undefined || x.length <= FEW ? undefined : [...x.keys()].sort((a, b) => distances[a] - distances[b]).slice(0, 100);
    this.show(viewOf(this.svg, this.map, around), row);
  }

  show(view, pinned) {
    [this.view, this.pinned] = [view, pinned];
    draw(this.svg, this.map, view, 13 * this.map.scale, pinned);
    this.describe(pinned ?? 0);
  }

  zoom(factor) {
    const centre = this.pinned === undefined ? this.view : { x: this.map.x[this.pinned], y: this.map.y[this.pinned] };
    this.show({ ...centre, scale: this.view.scale / factor }, this.pinned);
  }

  // A drag zooms in on its box, a click pins or unpins, and a second click goes back.
  press(down) {
    const { left, top, width, height } = this.svg.getBoundingClientRect();
    const box = document.createElementNS(this.svg.namespaceURI, "path");
    const [x, y] = [down.clientX - left, down.clientY - top];
    box.setAttribute("opacity", 0.1);
    this.svg.append(box);
    onpointermove = (event) => box.setAttribute("d", `M${x} ${y}H${event.clientX - left}V${event.clientY - top}H${x}z`);
    onpointerup = onpointercancel = (up) => {
      onpointermove = onpointerup = onpointercancel = null;
      box.remove();
      const [dx, dy, { view }] = [up.clientX - down.clientX, up.clientY - down.clientY, this];
      if (up.type === "pointercancel" || down.button) return;
      if (Math.hypot(dx, dy) > 8) {
        const centre = { x: view.x + (x + dx / 2 - width / 2) / view.scale, y: this.map.line ? 0 : view.y - (y + dy / 2 - height / 2) / view.scale };
        return this.show({ ...centre, scale: view.scale / Math.max(8 / width, Math.abs(dx / width), this.map.line ? 0 : Math.abs(dy / height)) }, this.pinned);
      }
      const isSecond = down.timeStamp - this.last?.timeStamp < 400 && Math.hypot(down.x - this.last.x, down.y - this.last.y) < 5;
      this.last = down;
      isSecond ? this.visit() : this.show(view, down.target.dataset.row && +down.target.dataset.row);
    };
  }

  describe(row) {
    const heading = element("h4", { textContent: `Nearest to ${title(this.map, row)}${row === this.pinned ? " (pinned)" : ""}` });
    this.neighbours.replaceChildren(heading, ...this.map.near[row].map((other) => this.button(other)));
  }

  button(row) {
    return element("button", { textContent: title(this.map, row), onclick: () => this.visit(row) });
  }

  save() {
    const [copy, { map }, { width, height }] = [this.svg.cloneNode(true), this, this.svg.viewBox.baseVal];
    const keys = map.legend.map(([kind, colour]) => `<tspan dx="14" fill="${colour}">● ${asText(kind)}</tspan>`).join("");
    Object.entries({ viewBox: `0 -50 ${width} ${height + 50}`, "font-family": FONT }).forEach((pair) => copy.setAttribute(...pair));
    copy.insertAdjacentHTML("afterbegin", `<title>${asText(map.title)}</title>`);
    copy.insertAdjacentHTML("beforeend", `<path d="M0 0V-50H${width}V0" fill="white"/><text x="8" y="-28" font-size="16">${asText(map.title)}</text><text x="8" y="-10" font-size="12">${map.caption}${keys}</text>`);
    save(copy, "map");
  }
}

for (const root of document.querySelectorAll(".explorer")) new Explorer(root);
for (const chart of document.querySelectorAll(".chart")) chart.querySelector(".save").onclick = () => save(chart.querySelector("svg"), "chart");
