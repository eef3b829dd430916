// Draws a policy on a grid: arrows for its moves, over colours for each cell's expected return.

const SIDE = 40;
const CELL_NAMES = { G: "goal", P: "pit", "#": "wall" };

const bytesOf = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));

function arrow(x, y, [down, right], probability, colour, size) {
  if (!down && !right) return svg("circle", { cx: x, cy: y, r: 2 + 4 * probability, fill: "none", stroke: colour });
  const corners = data.arrows[Math.round(20 * probability)].map((corner) => corner.map((length) => size * length));
  const angle = (Math.atan2(down, right) * 180) / Math.PI;
  return svg("path", { class: "arrow", d: `${outline(corners)}Z`, fill: colour, transform: `translate(${x} ${y}) rotate(${angle})` });
}

function policyMap(grid, packed, description) {
  const percentages = bytesOf(packed.chances), values = new DataView(bytesOf(packed.values).buffer);
  const width = grid.cells[0].length, live = new Set(grid.live), [low, high] = grid.range;
  const numbered = width <= 7;
  const cells = [...grid.cells.join("")].map((symbol, cell) => {
    const x = SIDE * (cell % width), y = SIDE * Math.floor(cell / width), middle = x + SIDE / 2;
    const square = (colour, title) =>
      svg("rect", { x: x + 0.5, y: y + 0.5, width: SIDE - 1, height: SIDE - 1, style: `fill: ${colour}` }, svg("title", {}, title));
    const text = (words, left, drop, size, colour, anchor = "middle") =>
      svg("text", { x: left, y: y + drop, "font-size": size, fill: colour, "text-anchor": anchor, "pointer-events": "none" }, words);
    if (symbol in CELL_NAMES || !live.has(cell)) {
      const sign = { G: "★", P: "✕" }[symbol];
      return [square(data.colours.cells[symbol] ?? "var(--rule)", CELL_NAMES[symbol] ?? "never reached"), sign && text(sign, middle, 26, 17, "#1c1d21")];
    }
    const value = values.getFloat32(4 * cell, true);
    const share = Math.min(Math.max((value - low) / (high - low), 0), 1), ink = share > data.dark ? "#ffffff" : "#1c1d21";
    const own = grid.moves.map((_, action) => percentages[cell * grid.moves.length + action] / 100);
    const colour = `color-mix(in srgb, ${data.colours.high} ${Math.round(100 * share)}%, ${data.colours.low})`;
    return [
      square(colour, `expected return ${format(value)}; probabilities by action ${own.join(", ")}`),
      ...own.map((probability, action) =>
        probability >= data.faintest && arrow(middle, y + (numbered ? 16.5 : 20), grid.moves[action], probability, ink, numbered ? 0.85 * SIDE : SIDE)),
      numbered && text(format(Number(value.toFixed(Math.abs(value) < 10 ? 2 : 0))), middle, 37, 8.5, ink),
      symbol === "S" && text("S", x + 3, 9.5, 8, ink, "start"),
    ];
  });
  return svg("svg", { viewBox: `0 0 ${SIDE * width} ${SIDE * grid.cells.length}`, role: "img", "aria-label": description }, cells);
}

function policies(matchup, state) {
  const { grid } = matchup, maps = html("div", { class: "maps", style: `--least: ${Math.max(14, (grid.cells[0].length <= 7 ? 2.5 : 1.7) * grid.cells[0].length)}rem` });
  const mapped = matchup.agents.filter((agent) => agent.maps.median);
  const unmapped = matchup.agents.filter((agent) => agent.seeds.length && !agent.maps.median);

  function draw() {
    maps.replaceChildren(...mapped.filter((agent) => !state.hidden.has(agent.label)).map((agent) => {
      const [seed, packed] = agent.maps[state.seed], score = agent.runs.final[agent.seeds.indexOf(seed)];
      const facts = agent.reference ? "sees the true state" : `seed ${seed}`;
      return html("figure", {},
        html("figcaption", {}, html("strong", {}, agent.label, agent.caveat), html("span", { class: "facts" }, `${format(score)} · ${facts}`)),
        policyMap(grid, packed, `The policy of ${agent.label}`));
    }));
  }

  const seeds = Object.keys(mapped[0].maps).map((place) => [place, `${place} seed`]);
  const ramp = html("span", { class: "ramp", style: `background: linear-gradient(90deg, ${data.colours.low}, ${data.colours.high})` });
  const node = html("div", { class: "policies" },
    html("div", { class: "bar" }, html("h3", {}, "What each agent learned"), choice("seed", seeds, state, draw)),
    html("p", { class: "note" }, "Arrows are the policy’s moves, bigger where likelier; S is a start, ★ a goal and ✕ a pit. Colour is the return that it really gets from that cell: ",
      html("span", { style: "white-space: nowrap" }, format(grid.range[0]), ramp, format(grid.range[1]))),
    maps,
    unmapped.length > 0 && html("p", { class: "note" }, `No map where scores are sampled: ${unmapped.map((agent) => agent.label).join(", ")}.`));
  return { node, draw };
}
