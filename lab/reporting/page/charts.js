const FONT = getComputedStyle(document.body).fontFamily;
const BUTTONS = ["toImage", "zoom2d", "pan2d", "zoomIn2d", "zoomOut2d"];
const PLOT_OPTIONS = {
  responsive: true,
  displaylogo: false,
  showTips: false,
  modeBarButtons: [[...BUTTONS, "resetScale2d"]],
  toImageButtonOptions: { format: "svg", width: null, height: null },
};
const dataOf = (element) => JSON.parse(element.querySelector(":scope > script").textContent);

for (const chart of document.querySelectorAll(".chart")) {
  const { data, layout } = dataOf(chart);
  const axis = { gridcolor: "#edf0f3", showline: true, linecolor: "#7b8794", ticks: "outside", zeroline: false, automargin: true };
  const style = {
    font: { family: FONT, size: 13, color: "#1f2933" },
    margin: { l: 60, r: 10, t: 24, b: 45 },
    legend: { x: 0, y: 1, yanchor: "bottom", orientation: "h", font: { size: 12 }, tracegroupgap: 0 },
    hoverlabel: { namelength: -1 },
    xaxis: axis,
    yaxis: axis,
  };
  Plotly.newPlot(chart, data, { ...layout, template: { layout: style } }, PLOT_OPTIONS);
}
