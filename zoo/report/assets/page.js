// The page's behaviour: sorting, the theme, and each section's charts and controls.

const DRAWN_AT_ONCE = 8; // sections; the others wait until they are near the window
const RUNS_AT_ONCE = 500;

function sortable(table) {
  const headings = [...table.tHead.rows[0].cells], rows = [...table.tBodies[0].rows];
  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const isText = heading.matches(".text"), before = heading.getAttribute("aria-sort");
    const rising = before ? before === "descending" : isText || heading.matches(".rank");
    for (const each of headings) each.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
    const sorted = rows.toSorted((...pair) => {
      const [a, b] = pair.map(({ cells }) => (isText ? cells[column].textContent : cells[column].dataset.value));
      if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
      return (rising ? 1 : -1) * (isText ? a.localeCompare(b, "en", { numeric: true }) : a - b);
    });
    table.tBodies[0].append(...sorted);
  }));
}

function legend(section, agents, state, redraw) {
  const highlight = (label) => {
    for (const series of section.querySelectorAll(".series"))
      series.classList.toggle("faded", label !== null && !state.hidden.has(label) && series.dataset.agent !== label);
  };
  return html("div", { class: "legend", role: "group", "aria-label": "Agents shown" }, agents.map(({ label, caveat }) => html("button", {
    type: "button",
    "aria-pressed": true,
    onclick(event) {
      if (!state.hidden.delete(label)) state.hidden.add(label);
      event.currentTarget.setAttribute("aria-pressed", !state.hidden.has(label));
      redraw();
    },
    onpointerenter: () => highlight(label),
    onfocus: () => highlight(label),
    onpointerleave: () => highlight(null),
    onblur: () => highlight(null),
  }, legendKey(label), label, caveat)));
}

// `controls(draw)` gives what follows the title, and `picture(width, readout)` the chart.
function panel(title, controls, picture) {
  const holder = html("div"), readout = html("p", { class: "readout" });
  const draw = () => holder.replaceChildren(picture(Math.max(holder.clientWidth, 240), readout));
  return { draw, node: html("div", {}, html("div", { class: "bar" }, html("h3", {}, title), controls(draw)), holder, readout) };
}

function rankingPanels(ranking, state, shown) {
  const { levels } = ranking;
  return [
    panel("Interquartile mean", () => [], (width) =>
      stripChart(width, { rows: shown(), levels, xTitle: "normalised score, with its 95% interval", description: "Each agent's IQM" })),
    panel("Share of runs above a score", (draw) => checkbox("bands", state, draw), (width, readout) => lineChart(width, {
      series: shown().map(({ label, profile }) => ({ label, xs: ranking.thresholds, band: profile })),
      levels: [], bands: state.bands, range: [0, 1], xTitle: "normalised score", description: "Performance profiles", readout,
    })),
  ];
}

function matchupPanels(matchup, state, shown) {
  const { levels } = matchup;
  const bandsOf = (agent) => new Map(["scores", "gauges"].flatMap((kind) =>
    (agent[kind] ?? []).map(([name, band]) => [`${kind}:${name}`, band])));
  const titles = { "scores:score": matchup.score, "scores:online": `${matchup.score} in training` };
  const quantities = [...new Set(matchup.agents.flatMap((agent) => [...bandsOf(agent).keys()]))]
    .sort((a, b) => (b in titles) - (a in titles))
    .map((name) => [name, titles[name] ?? name.slice("gauges:".length)]);
  const online = matchup.metric === "online" && quantities.some(([name]) => name === "scores:online");
  Object.assign(state, { quantity: online ? "scores:online" : "scores:score", axis: matchup.axis, seed: "median" });
  const axes = ["steps", "episodes", "seconds"].map((axis) => [axis, `by ${axis}`]);
  const controls = (draw) => [choice("quantity", quantities, state, draw), choice("axis", axes, state, draw), checkbox("bands", state, draw)];
  return [
    panel("Learning", controls, (width, readout) => lineChart(width, {
      series: shown().flatMap((agent) => {
        const band = bandsOf(agent).get(state.quantity);
        return band ? [{ label: agent.label, xs: agent.axes[state.axis], band }] : [];
      }),
      levels: state.quantity in titles ? levels : [],
      bands: state.bands, log: state.axis === "seconds", xTitle: state.axis, description: "Learning curves", readout,
    })),
    panel("Every seed", () => [], (width) => stripChart(width, {
      rows: shown().map((agent) => ({ ...agent, scores: agent.runs[matchup.metric] })),
      levels: matchup.nearLevels, xTitle: `${matchup.metric}, with the mean and its interval`, description: "Each seed's score",
    })),
    ...matchup.sensitivities.map(({ parameter, log, lines }) => panel(`By ${parameter}`, () => [], (width, readout) => html("div", {},
      lineChart(width, {
        series: lines, levels: [], bands: true, log, markers: Infinity, xTitle: parameter, description: `Scores by ${parameter}`, readout,
      }),
      html("div", { class: "legend" }, lines.map(({ label, title }) => html("span", {}, legendKey(label), title)))))),
  ];
}

function addCharts(section, subject, makePanels) {
  const state = { hidden: new Set(), bands: true }, agents = subject.agents.filter((agent) => !agent.reference);
  const panels = agents.length ? makePanels(subject, state, () => agents.filter((agent) => !state.hidden.has(agent.label))) : [];
  const maps = subject.grid ? [policies(subject, state)] : [];
  const redraw = () => [...panels, ...maps].forEach((each) => each.draw());
  const holder = fill(section.querySelector(".charts"), {}, [
    legend(section, agents, state, redraw),
    html("div", { class: "panels" }, panels.map((each) => each.node)),
    maps.map((each) => each.node),
  ]);
  redraw();
  let width = holder.clientWidth;
  addEventListener("resize", () => {
    if (holder.clientWidth !== width) panels.forEach((each) => each.draw());
    width = holder.clientWidth;
  });
}

function runsTable(agent) {
  const columns = Object.entries(agent.runs), body = html("tbody");
  const more = html("button", { type: "button", class: "more", onclick: extend }, "More runs");
  function extend() {
    const from = body.rows.length;
    body.append(...agent.seeds.slice(from, from + RUNS_AT_ONCE).map((seed, i) =>
      html("tr", {}, html("th", { scope: "row" }, String(seed)), columns.map(([, values]) => html("td", {}, String(values[from + i] ?? "–"))))));
    more.hidden = body.rows.length === agent.seeds.length;
  }
  extend();
  const head = html("tr", {}, ["seed", ...Object.keys(agent.runs)].map((name) => html("th", { scope: "col" }, name)));
  return [
    html("h4", {}, "Runs"),
    agent.failures.map(([error, seeds]) => html("p", { class: "note warning" }, `Failed on seed ${seeds.join(", ")}: ${error}`)),
    html("div", { class: "scroll", role: "region", tabindex: 0, "aria-label": "Runs" }, html("table", {}, html("thead", {}, head), body), more),
  ];
}

function themeSwitch(button) {
  const preference = matchMedia("(prefers-color-scheme: dark)"), root = document.documentElement.dataset;
  const other = () => ((root.theme ? root.theme === "dark" : preference.matches) ? "Light" : "Dark");
  const label = () => { button.textContent = other(); };
  button.addEventListener("click", () => { root.theme = other().toLowerCase(); label(); });
  preference.addEventListener("change", label);
  button.hidden = false;
  label();
}

themeSwitch(document.getElementById("theme"));
document.querySelectorAll(".ranking, .matchup").forEach((section, i) => {
  const [subjects, makePanels] = section.matches(".ranking") ? [data.rankings, rankingPanels] : [data.matchups, matchupPanels];
  const subject = subjects[section.id.split("-")[1]];
  section.querySelectorAll(".standings tbody th").forEach((cell, row) => cell.prepend(legendKey(subject.agents[row].label)));
  sortable(section.querySelector(".standings"));
  for (const details of section.querySelectorAll("details.runs")) {
    const agent = subject.agents.find((each) => each.label === details.dataset.agent);
    details.addEventListener("toggle", () => fill(details, {}, runsTable(agent)), { once: true });
  }
  const draw = () => addCharts(section, subject, makePanels);
  if (i < DRAWN_AT_ONCE) return draw();
  new IntersectionObserver((entries, observer) => {
    if (entries.some((entry) => entry.isIntersecting)) { observer.disconnect(); draw(); }
  }, { rootMargin: "1500px" }).observe(section);
});
