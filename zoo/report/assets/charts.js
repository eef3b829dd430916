// SVG charts. They are drawn at their actual width, not scaled, so text stays legible on a phone.

function extent(values) {
  let low = Infinity, high = -Infinity;
  for (const value of values) if (value != null) [low, high] = [Math.min(low, value), Math.max(high, value)];
  if (low > high) return [0, 1];
  const spare = Math.abs(high) / 10 || 0.5;
  return high - low > 1e-9 * spare ? [low, high] : [low - spare, high + spare];
}

function linear([low, high], from, to, room, margin = 0.04) {
  const spare = margin * high - margin * low;
  [low, high] = [low - spare, high + spare];
  const rough = (high - low) / Math.max(Math.abs(to - from) / room, 2);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((each) => each * power >= 0.9 * rough);
  const ticks = [];
  for (let i = Math.ceil(low / step); i * step <= high; i++) ticks.push(i * step);
  // Limit the coordinates of points far outside the chart. They are clipped anyway.
  const share = (value) => Math.min(Math.max((value - low) / (high - low), -20), 20) || 0;
  return { ticks, at: (value) => from + (to - from) * share(value) };
}

function logarithmic(values, from, to) {
  const log = (value) => Math.log10(Math.max(value, 1e-6));
  const [low, high] = extent(values.map(log));
  const scale = linear([Math.floor(low), Math.ceil(high)], from, to, 70, 0);
  return { ticks: scale.ticks.filter(Number.isInteger).map((power) => 10 ** power), at: (value) => scale.at(log(value)) };
}

function chart(width, height, description, ...children) {
  return svg("svg", { class: "chart", width, height, role: "img", "aria-label": description }, children);
}

function bottomAxis(x, top, bottom, title, middle) {
  return [
    ...x.ticks.flatMap((tick) => [
      svg("path", { class: "gridline", d: `M${x.at(tick)},${top}V${bottom}` }),
      svg("text", { x: x.at(tick), y: bottom + 16, "text-anchor": "middle" }, format(tick)),
    ]),
    svg("text", { x: middle, y: bottom + 34, "text-anchor": "middle" }, title),
  ];
}

// Each series has a label, xs, and a band of [means, lows, highs]. Levels are [name, value].
function lineChart(width, { series, levels, bands, log, range, markers = 5, xTitle, description, readout }) {
  const height = Math.min(Math.max(24 * series.length + 60, 300), 540), left = 54, right = width - 22, top = 6, bottom = height - 40;
  const xs = series.flatMap((each) => each.xs);
  const x = log ? logarithmic(xs, left, right) : linear(extent([0, ...xs]), left, right, 80, 0);
  const shown = [...series.flatMap((each) => each.band[0]), ...levels.map(([, value]) => value)];
  const y = linear(range ?? extent(shown), bottom, top, 45, 0.06);

  const drawn = series.map(({ label, xs, band: [means, lows, highs] }, number) => {
    const look = looks.get(label);
    const along = (values) => xs.flatMap((at, i) => (values[i] == null ? [] : [[x.at(at), y.at(values[i])]]));
    const points = along(means), edge = [...along(lows), ...along(highs).reverse()];
    const every = Math.ceil(points.length / markers) || 1;
    return svg("g", { class: "series", "data-agent": label },
      bands && edge.length > 0 && svg("path", { class: "band", d: outline(edge), fill: look.colour, opacity: 0.13 }),
      points.length > 0 && stroke(look, outline(points)),
      points.filter((_, i) => i % every === Math.floor((number * every) / series.length)).map((point) => marker(look, ...point)));
  });

  function onpointermove(event) {
    const box = event.currentTarget.getBoundingClientRect();
    let nearest = 40, words = "";
    for (const { label, title = label, xs, band: [means, lows, highs] } of series) {
      xs.forEach((at, i) => {
        const distance = Math.hypot(box.left + x.at(at) - event.clientX, box.top + y.at(means[i]) - event.clientY);
        if (means[i] == null || distance >= nearest) return;
        nearest = distance;
        words = `${title}: ${format(means[i])} [${format(lows[i])}, ${format(highs[i])}] at ${format(at)}`;
      });
    }
    readout.textContent = words;
  }

  const area = { x: left - 5, y: top, width: right - left + 10, height: bottom - top };
  const picture = chart(width, height, description,
    bottomAxis(x, top, bottom, xTitle, (left + right) / 2),
    y.ticks.flatMap((tick) => [
      svg("path", { class: "gridline", d: `M${left},${y.at(tick)}H${right}` }),
      svg("text", { x: left - 7, y: y.at(tick) + 4, "text-anchor": "end" }, format(tick)),
    ]),
    svg("svg", { ...area, viewBox: Object.values(area).join(" ") },
      levels.map(([, value]) => svg("path", { class: "level", d: `M${left},${y.at(value)}H${right}` })),
      drawn.reverse(),
      levels.map(([name, value]) => svg("text", { class: "level-name", x: right, y: y.at(value) + (levels.some(([, other]) => other > value) ? 13 : -5), "text-anchor": "end" }, name))));
  return fill(picture, { onpointermove }, []);
}

// Each row has a label, an estimate of [mean, low, high], and scores with their seeds.
function stripChart(width, { rows, levels, xTitle, description }) {
  const pitch = Math.min(Math.max(240 / rows.length, 24), 48), top = 32, bottom = top + pitch * rows.length;
  const names = rows.map((row) => row.label + (row.caveat ?? ""));
  const fits = Math.floor((0.36 * width) / 7);
  const left = 7 * Math.min(Math.max(0, ...names.map((name) => name.length)), fits) + 18, right = width - 14;
  const spanned = rows.flatMap((row) => row.scores ?? row.estimate);
  const x = linear(extent([...spanned, ...levels.map(([, value]) => value)]), left, right, 70);
  const within = (value) => Math.min(Math.max(x.at(value), left), right);

  const drawn = rows.map(({ label, scores, seeds, estimate: [mean, low, high] }, i) => {
    const look = looks.get(label), y = top + pitch * (i + 0.5), count = scores?.length;
    const name = names[i].length > fits ? `${names[i].slice(0, fits - 1)}…` : names[i];
    const dots = (scores ?? []).flatMap((score, j) =>
      score == null ? [] : [[x.at(score), y + 0.6 * pitch * (count > 1 ? j / (count - 1) - 0.5 : 0), j]]);
    return svg("g", { class: "series", "data-agent": label },
      svg("text", { class: "name", x: left - 10, y: y + 4, "text-anchor": "end" }, name, svg("title", {}, names[i])),
      count > 50
        ? svg("path", { d: dots.map((dot) => `${outline([dot])}h0`).join(""), stroke: look.colour, "stroke-width": 3.5, "stroke-linecap": "round", opacity: 0.6 })
        : dots.map(([cx, cy, j]) =>
          svg("circle", { cx, cy, r: 3.5, fill: look.colour, opacity: 0.65 }, svg("title", {}, `seed ${seeds[j]}: ${format(scores[j])}`))),
      high != null && svg("path", { class: "estimate", d: `M${low == null ? left : within(low)},${y}H${within(high)}` }),
      mean != null && (scores ? svg("path", { class: "estimate", d: `M${x.at(mean)},${y - 8}v16` }) : marker(look, x.at(mean), y, 6)));
  });
  return chart(width, bottom + 40, description,
    bottomAxis(x, top, bottom, xTitle, Math.min((left + right) / 2, width - 3.5 * xTitle.length)),
    levels.flatMap(([name, value], i) => [ // staggered, as they can be close
      svg("path", { class: "level", d: `M${x.at(value)},${top - 4 - 12 * (i % 2)}V${bottom}` }),
      svg("text", { class: "level-name", x: x.at(value), y: 24 - 12 * (i % 2), "text-anchor": name === "blind play" && x.at(value) < right - 60 ? "middle" : "end" }, name),
    ]),
    drawn);
}
