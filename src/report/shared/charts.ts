// Runs in the browser, after Chart.js. The report inlines this file, so it may import only types.
import type { ChartConfiguration, ChartDataset, ChartOptions, Chart as ChartType } from "chart.js";
import type { ChartSpec } from "./view.ts";

declare const Chart: typeof ChartType;

type Point = { x: number; y: number; id?: number; label?: string };
type Series = ChartDataset<"scatter", Point[]>;
type Spec<Kind> = Extract<ChartSpec, { kind: Kind }>;

interface Plot {
  series: Series[];
  x: { text: string; min?: number; max?: number };
  y: { text: string; min?: number; max?: number; grace?: string };
  legend?: boolean;
}

const HUES = ["accent", "good", "warn", "bad", "teal", "plum", "soft"];
const LINE = { showLine: true, pointRadius: 0, pointHoverRadius: 0, pointHitRadius: 0, borderWidth: 2 };

/** One of the page's colours, which are six hex digits, with two more for its opacity. */
function colour(name: string, opacity = ""): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim() + opacity;
}

function scores({ chart, dots }: Spec<"scores">): Plot {
  const { noise, edge, until } = chart;
  const sign = chart.higherIsBetter ? 1 : -1;
  const [unit, ms] =
    until > 3 * 3_600_000 ? ["hours", 3_600_000] : until > 180_000 ? ["minutes", 60_000] : ["seconds", 1000];
  const [records, others, far]: Point[][] = [[], [], []];
  for (const [id, after, y, label] of dots.toSorted((a, b) => a[1] - b[1])) {
    const point = { x: after / ms, y, id, label };
    if (records.length === 0 || sign * y > sign * records[records.length - 1].y) records.push(point);
    else if (edge !== undefined && sign * y < sign * edge) far.push({ ...point, y: edge });
    else others.push(point);
  }
  const path = [...records, ...records.slice(-1).map(({ y }) => ({ x: until / ms, y }))];
  const steps = (shift: number): Series => ({
    ...LINE,
    stepped: true,
    data: path.map(({ x, y }) => ({ x, y: y + shift })),
  });
  const band = (half: number): Series[] => [
    { ...steps(half), borderWidth: 0, fill: "+1", backgroundColor: colour("accent", "1c") },
    { ...steps(-half), borderWidth: 0 },
  ];
  const faint = { backgroundColor: colour("soft", dots.length > 500 ? "55" : "99"), borderWidth: 0 };
  return {
    x: { text: unit, min: 0, max: until / ms },
    y: { text: chart.metric, grace: "5%" },
    series: [
      { data: records, pointRadius: 4.5, backgroundColor: colour("accent"), borderColor: colour("card") },
      { ...steps(0), borderColor: colour("accent") },
      { ...faint, data: others, pointRadius: dots.length > 500 ? 2 : 3.5 },
      { ...faint, data: far, pointRadius: 5, pointStyle: "triangle", pointRotation: sign > 0 ? 180 : 0 },
      ...(noise ? band(noise) : []),
    ],
  };
}

function curves({ curves }: Spec<"curves">): Plot {
  return {
    x: { text: "recall", min: 0, max: 1 },
    y: { text: "precision", min: 0, max: 1 },
    series: curves.map(({ label, points }, index) => ({
      ...LINE,
      label,
      pointHitRadius: 6,
      borderColor: colour(HUES[index]),
      backgroundColor: colour(HUES[index]),
      data: points.map(([x, y]) => ({ x, y, label: `${label}: recall ${x.toFixed(2)}, precision ${y.toFixed(2)}` })),
    })),
  };
}

function residuals({ points }: Spec<"residuals">): Plot {
  const { format } = new Intl.NumberFormat("en", { maximumSignificantDigits: 5 });
  const data = points.map(([x, actual]) => ({
    x,
    y: actual - x,
    label: `predicted ${format(x)}, actual ${format(actual)}`,
  }));
  const all = data.map(({ x }) => x);
  const zero = [Math.min(...all), Math.max(...all)].map((x) => ({ x, y: 0 }));
  return {
    x: { text: "predicted" },
    y: { text: "actual − predicted" },
    series: [
      { ...LINE, data: zero, borderWidth: 1, borderColor: colour("ink") },
      { data, pointRadius: 2.5, borderWidth: 0, backgroundColor: colour("accent", "88") },
    ],
  };
}

function calibration({ x, y, shares, points }: Spec<"calibration">): Plot {
  const { format } = new Intl.NumberFormat("en", { maximumSignificantDigits: shares ? 2 : 5 });
  const data = points.map(([x, y]) => ({ x, y, label: `predicted ${format(x)}, actual ${format(y)}` }));
  const range = shares ? { min: 0, max: 1 } : {};
  const ends = shares ? [0, 1] : [Math.min(...points.flat()), Math.max(...points.flat())];
  return {
    x: { text: x, ...range },
    y: { text: y, ...range },
    series: [
      { data, pointRadius: 4.5, borderWidth: 0, backgroundColor: colour("accent") },
      { ...LINE, data: ends.map((x) => ({ x, y: x })), borderWidth: 1, borderColor: colour("soft") },
    ],
  };
}

function forecast({ unit, actual, predicted }: Spec<"forecast">): Plot {
  const { format } = new Intl.NumberFormat("en", { maximumSignificantDigits: 5 });
  const line = (label: string, points: [number, number][], hue: string): Series => ({
    ...LINE,
    label,
    pointRadius: points.length === 1 ? 3 : 0,
    pointHitRadius: 6,
    borderColor: colour(hue),
    backgroundColor: colour(hue),
    data: points.map(([x, y]) => ({ x, y, label: `${label} ${format(y)}` })),
  });
  return {
    x: { text: `${unit}s ahead`, min: actual[0][0], max: actual[actual.length - 1][0] },
    y: { text: "mean", grace: "5%" },
    legend: true,
    series: [line("forecast", predicted, "accent"), { ...line("actual", actual, "soft"), borderWidth: 1.25 }],
  };
}

function plotFor(spec: ChartSpec): Plot {
  if (spec.kind === "scores") return scores(spec);
  if (spec.kind === "curves") return curves(spec);
  if (spec.kind === "calibration") return calibration(spec);
  return spec.kind === "forecast" ? forecast(spec) : residuals(spec);
}

function chartConfig(spec: ChartSpec, onPick?: (id: number) => void): ChartConfiguration<"scatter", Point[]> {
  const plot = plotFor(spec);
  const axis = ({ text, ...range }: Plot["y"]) => ({
    ...range,
    title: { display: true, text, color: colour("soft") },
    ticks: { color: colour("soft"), maxTicksLimit: 9, includeBounds: false, maxRotation: 0, autoSkipPadding: 14 },
    grid: { color: colour("line", "99"), tickColor: "transparent" },
    border: { display: false },
  });
  const options: ChartOptions<"scatter"> = {
    animation: false,
    maintainAspectRatio: false,
    locale: "en",
    layout: { padding: { top: 6, right: 6 } },
    scales: { x: axis(plot.x), y: axis(plot.y) },
    elements: { point: { hitRadius: 5, hoverRadius: 6 } },
    interaction: { mode: "nearest", intersect: true },
    plugins: {
      legend: { display: plot.legend === true, labels: { color: colour("soft"), boxWidth: 14, boxHeight: 1 } },
      tooltip: {
        displayColors: false,
        filter: ({ raw }) => (raw as Point).label !== undefined,
        callbacks: { title: () => "", label: ({ raw }) => (raw as Point).label },
      },
    },
    onClick(_, hits) {
      const id = hits.map(({ datasetIndex, index }) => plot.series[datasetIndex].data[index].id).find(Boolean);
      if (id) onPick?.(id);
    },
  };
  return { type: "scatter", data: { datasets: plot.series.map((series) => ({ ...series, clip: false })) }, options };
}

/** Draws on the canvas, and again when light turns to dark or the page is printed, until the function that it returns is called. */
export function draw(canvas: HTMLCanvasElement, spec: ChartSpec, onPick?: (id: number) => void): () => void {
  Chart.defaults.font.family = getComputedStyle(canvas).fontFamily;
  const paint = (): void => {
    const config = chartConfig(spec, onPick);
    const chart = Chart.getChart(canvas);
    if (chart) Object.assign(chart, { data: config.data, options: config.options }).update("resize");
    else new Chart(canvas, config);
  };
  const scheme = matchMedia("screen and (prefers-color-scheme: dark)");
  scheme.addEventListener("change", paint);
  paint();
  return () => scheme.removeEventListener("change", paint);
}

export function erase(canvas: HTMLCanvasElement): void {
  Chart.getChart(canvas)?.destroy();
}

/** For a page that holds its charts' data itself. */
export function drawAll(): void {
  for (const canvas of document.querySelectorAll<HTMLCanvasElement>("canvas[data-chart]")) {
    canvas.parentElement?.removeAttribute("hidden");
    draw(canvas, JSON.parse(canvas.dataset.chart ?? ""));
  }
}
