// Draws each [data-chart]: a step line for each context, or a lane of coloured spans, on one time axis.
// Positions pass through floats. Every value that is written out is the server's exact string.
const LINES = ["#14a3a3", "#e8833a", "#3b8eea", "#d9569b", "#9a9425"];
const PROTECTED = "#8657e6";
const SPANS = ["#5b8def", "#35b58b", "#e9a23b", "#b57be8", "#e9727f", "#3fb4cf", "#9aab3a", "#d98452"];
const FONT = "Inter, system-ui, sans-serif";
const zone = document.body.dataset.zone;

const seconds = (iso) => Date.parse(iso) / 1000;
const shown = (value) => (value === null ? "no value" : value === "" ? "empty string" : value);
const dated = (options, locale = "en-GB") => {
  const format = new Intl.DateTimeFormat(locale, { timeZone: zone, ...options });
  return (at) => format.format(at * 1000);
};
const fullTime = dated({ dateStyle: "short", timeStyle: "medium" }, "sv-SE");
const day = dated({ day: "numeric", month: "short" }, "en-US");
const month = dated({ month: "short", year: "numeric" }, "en-US");
const clock = dated({ timeStyle: "short" });
const exactClock = dated({ timeStyle: "medium" });

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function swatch(colour) {
  const made = element("span", "swatch");
  made.style.background = colour;
  return made;
}

// A canvas cannot read light-dark(), so the browser resolves it on an element first.
function themed(name) {
  const probe = document.body.appendChild(element("span", ""));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

function height(type, value) {
  if (value === null) return null;
  const zoned = type === "date" || /[+-]\d\d:\d\d$/.test(value);
  const position = type === "numeric" ? Number(value) : seconds(zoned ? value : `${value}Z`);
  return Number.isFinite(position) ? position : null;
}

function timeTicks(_, ticks, _axis, _space, step) {
  if (step >= 28 * 86400) return ticks.map(month);
  if (step >= 86400) return ticks.map(day);
  return ticks.map((at) => (step < 60 ? exactClock(at) : clock(at) === "00:00" ? day(at) : clock(at)));
}

// 1, 2 and 5 times each power of ten. uPlot leaves out an axis that none of its steps fits.
function roundSteps(from, to) {
  return Array.from({ length: to - from + 1 }, (_, index) => [1, 2, 5].map((n) => Number(`${n}e${from + index}`))).flat();
}

function valueAxis(type) {
  const size = (_, labels) => 18 + 6.6 * Math.max(2, ...(labels ?? []).map((label) => label.length));
  const number = (tick) =>
    (tick || 0).toLocaleString("en-US", { maximumSignificantDigits: 15, notation: Math.abs(tick) < 1e21 ? "standard" : "scientific" });
  if (type === "numeric") return { size, space: 30, incrs: roundSteps(-16, 307), values: (_, ticks) => ticks.map(number) };
  const days = [1, 2, 7, 14, 30, 90, 180, ...roundSteps(0, 3).map((years) => Math.round(years * 365.2425))];
  const steps = [1, 5, 15, 60, 300, 600, 1800, 3600, 10800, 21600, ...days.map((n) => n * 86400)];
  const label = (tick, step) => {
    const iso = new Date(tick * 1000).toISOString();
    // The margin round a sentinel reaches past the years of four digits.
    return /^\d/.test(iso) ? iso.slice(0, step < 86400 ? 19 : 10).replace("T", " ") : "";
  };
  return {
    size,
    space: 30,
    incrs: steps.filter((step) => type !== "date" || step >= 86400),
    values: (_, ticks, _axis, _space, step) => ticks.map((tick) => label(tick, step)),
  };
}

function valueRange(type, low, high) {
  if (low === null) return [0, 1];
  const least = type === "numeric" ? Math.max(Math.abs(high) * 1e-9, low === high ? 1 : 0) : 86400;
  const margin = Math.max((high - low) * 0.08, type === "timestamp" && low !== high ? 1 : least);
  return [type === "numeric" && low >= 0 ? Math.max(0, low - margin) : low - margin, high + margin];
}

class Chart {
  constructor(root) {
    this.root = root;
    this.load();
    new ResizeObserver(() => this.plot?.setSize(this.size())).observe(root);
    document.addEventListener("themechange", () => root.isConnected && this.data && this.draw());
  }

  async load(range) {
    const url = new URL(this.root.dataset.chart, location.href);
    for (const [name, at] of Object.entries(range ?? {})) url.searchParams.set(name, new Date(at * 1000).toISOString());
    const reply = await fetch(url, { redirect: "error" }).catch(() => null);
    if (!reply?.ok) return this.say("The chart could not be loaded.");
    this.data = await reply.json();
    this.zoomed = Boolean(range);
    const { mark, markLabel } = this.root.dataset;
    if (mark) this.data.marks.push({ at: mark, label: markLabel, major: true });
    let open = 0;
    for (const [index, series] of this.data.series.entries()) {
      const firstProtected = this.data.series.findIndex((each) => each.protected) === index;
      series.colour = firstProtected ? PROTECTED : LINES[open++ % LINES.length];
      for (const point of series.points) point.x = seconds(point.at);
    }
    await document.fonts.ready;
    this.draw();
  }

  say(text) {
    this.root.replaceChildren(element("div", "blank", element("p", "", text)));
  }

  get spans() {
    return this.data.kind === "spans";
  }

  size() {
    return { width: this.root.clientWidth, height: this.spans ? 58 + 34 * this.data.series.length : 250 };
  }

  draw() {
    const { series, type } = this.data;
    this.plot?.destroy();
    this.plot = null;
    if (!this.zoomed && !series.some((each) => each.points.length)) return this.say("No value was stored in this period.");
    const [start, end] = [seconds(this.data.since), seconds(this.data.until)];
    const margin = this.zoomed ? 0 : (end - start) * 0.015;
    const tables = series.map(({ points }) => {
      const last = new Map(points.map((point) => [point.x, this.spans ? null : height(type, point.value)]));
      if (points.length) last.set(end + margin, [...last.values()].at(-1));
      return [[...last.keys()], [...last.values()]];
    });
    this.tip = element("div", "timeline-tip");
    this.tip.hidden = true;
    this.root.replaceChildren(this.tip);
    this.colours = Object.fromEntries(["ink", "muted", "line", "amber"].map((name) => [name, themed(name)]));
    this.plot = new uPlot(this.options([start - margin, end + margin]), uPlot.join(tables), this.root);
    this.root.append(this.key());
  }

  options(range) {
    const { series, type } = this.data;
    const axis = { stroke: this.colours.muted, font: `11px ${FONT}`, ticks: { show: false }, grid: { stroke: this.colours.line, width: 1 } };
    const lanes = {
      grid: { show: false },
      size: 20 + 8 * Math.max(...series.map((each) => each.context.length)),
      splits: () => series.map((_, lane) => lane + 0.5),
      values: () => series.map((each) => each.context).reverse(),
    };
    return {
      ...this.size(),
      padding: [24, 28, 0, 0], // half of the widest date fits on the right
      tzDate: (at) => uPlot.tzDate(new Date(at * 1000), zone),
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { setScale: false } },
      scales: { x: { range }, y: { range: (_, low, high) => (this.spans ? [0, series.length] : valueRange(type, low, high)) } },
      axes: [{ ...axis, size: 28, space: 80, values: timeTicks, grid: { show: false } }, { ...axis, ...(this.spans ? lanes : valueAxis(type)) }],
      series: [{}, ...series.map((each, index) => ({
        // Earlier lines are wider and paler, so that equal values in two contexts both stay visible.
        ...(index === series.length - 1 ? { stroke: each.colour, width: 2 } : { stroke: `${each.colour}88`, width: 4 }),
        paths: uPlot.paths.stepped({ align: 1 }),
        points: { show: false },
      }))],
      hooks: {
        draw: [(plot) => this.spans && this.drawSpans(plot), (plot) => this.drawMarks(plot)],
        setCursor: [(plot) => this.explain(plot)],
        setSelect: [(plot) => this.zoom(plot)],
      },
    };
  }

  drawSpans(plot) {
    const { ctx, bbox } = plot;
    const unit = uPlot.pxRatio;
    const lane = bbox.height / this.data.series.length;
    const values = [...new Set(this.data.series.flatMap((each) => each.points.map((point) => point.value)))];
    const x = (point) => (point ? Math.max(bbox.left, plot.valToPos(point.x, "x", true)) : bbox.left + bbox.width);
    ctx.save();
    Object.assign(ctx, { font: `${11.5 * unit}px "JetBrains Mono", monospace`, textAlign: "left", textBaseline: "middle" });
    this.data.series.forEach(({ points }, index) => {
      const top = bbox.top + index * lane + 4 * unit;
      points.forEach((point, at) => {
        if (point.value === null) return;
        const [left, width] = [x(point), Math.max(unit, x(points[at + 1]) - x(point))];
        const colour = SPANS[values.indexOf(point.value) % SPANS.length];
        ctx.fillStyle = `${colour}48`;
        ctx.fillRect(left, top, width, lane - 8 * unit);
        ctx.fillStyle = colour;
        ctx.fillRect(left, top, Math.min(width, 2 * unit), lane - 8 * unit);
        let text = shown(point.value).replace(/\s+/g, " ");
        while (text.length > 2 && ctx.measureText(text).width > width - 14 * unit) text = `${text.slice(0, -2)}…`;
        ctx.fillStyle = this.colours.ink;
        if (ctx.measureText(text).width <= width - 14 * unit) ctx.fillText(text, left + 8 * unit, top + lane / 2 - 3.5 * unit);
      });
    });
    ctx.restore();
  }

  drawMarks(plot) {
    const { ctx, bbox } = plot;
    const unit = uPlot.pxRatio;
    const taken = [];
    ctx.save();
    Object.assign(ctx, { font: `500 ${11 * unit}px ${FONT}`, textAlign: "left", textBaseline: "middle", lineWidth: unit });
    ctx.setLineDash([3 * unit, 3 * unit]);
    for (const mark of this.data.marks.toSorted((a, b) => b.major - a.major)) {
      const x = plot.valToPos(seconds(mark.at), "x", true);
      if (x < bbox.left || x > bbox.left + bbox.width) continue;
      ctx.strokeStyle = ctx.fillStyle = mark.major ? this.colours.amber : this.colours.muted;
      ctx.beginPath();
      ctx.moveTo(x, bbox.top - 18 * unit);
      ctx.lineTo(x, bbox.top + bbox.height);
      ctx.stroke();
      const width = ctx.measureText(mark.label).width + 10 * unit;
      const left = x + width > bbox.left + bbox.width ? x - width : x;
      if (taken.some(([from, to]) => left < to && left + width > from)) continue;
      taken.push([left, left + width]);
      ctx.fillText(mark.label, left + 5 * unit, bbox.top - 12 * unit);
    }
    ctx.restore();
  }

  explain(plot) {
    const { left } = plot.cursor;
    this.tip.hidden = !(left >= 0);
    if (this.tip.hidden) return;
    const at = plot.posToVal(left, "x");
    const rows = this.data.series.map(({ context, colour, points }) => {
      const point = points.findLast((each) => each.x <= at);
      const value = element("span", "value", shown(point?.value ?? null));
      const by = element("span", "muted", point?.version ? ` v${point.version}, ${point.actor}` : "");
      return element("div", "", this.spans ? "" : swatch(colour), `${context} `, value, by);
    });
    this.tip.replaceChildren(element("div", "muted", `${fullTime(at)} ${zone}`), ...rows);
    const x = left + plot.over.offsetLeft;
    const flipped = x > this.root.clientWidth / 2;
    this.tip.style.left = flipped ? "auto" : `${x + 12}px`;
    this.tip.style.right = flipped ? `${this.root.clientWidth - x + 12}px` : "auto";
  }

  zoom(plot) {
    const { left, width } = plot.select;
    if (width > 4) this.load({ since: plot.posToVal(left, "x"), until: plot.posToVal(left + width, "x") });
  }

  key() {
    const lines = this.spans ? [] : this.data.series.map((each) => element("span", "", swatch(each.colour), each.context));
    const thinned = this.data.series.some((each) => each.thinned) ? "Thinned · " : "";
    const reset = element("button", "btn btn-sm", "Reset zoom");
    Object.assign(reset, { type: "button", onclick: () => this.load() });
    const note = element("span", "", `${thinned}Times in ${zone} · `, this.zoomed ? reset : "Drag to zoom");
    return element("div", "timeline-key", ...lines, note);
  }
}

const charts = new WeakMap();

function drawAll() {
  for (const root of document.querySelectorAll("[data-chart]")) if (!charts.has(root)) charts.set(root, new Chart(root));
}

document.addEventListener("htmx:afterSettle", drawAll);
drawAll();
