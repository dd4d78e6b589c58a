import type { Host } from "../host/host.ts";

const CHART = /\.(png|jpe?g|svg)$/i;
const MAX_CHARTS = 20;
const MAX_CHART_BYTES = 10 * 2 ** 20;

/** Brings home the pictures that a job saved, the shallowest first. */
export async function fetchCharts(host: Host, job: string, localFolder: string, signal: AbortSignal): Promise<void> {
  const charts = (await host.list(`jobs/${job}`, signal))
    .filter(({ path, size }) => CHART.test(path) && size <= MAX_CHART_BYTES)
    .sort((a, b) => a.path.split("/").length - b.path.split("/").length)
    .slice(0, MAX_CHARTS);
  if (charts.length > 0) await host.fetch(`jobs/${job}`, charts, localFolder, signal);
}
