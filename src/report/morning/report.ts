import { readFileSync } from "node:fs";
import { join } from "node:path";
import { h } from "preact";
import { readInsights } from "../../deliver/insights.ts";
import { replaceFile } from "../../files.ts";
import type { RunState } from "../../journal/state.ts";
import { shipped } from "../../paths.ts";
import { chartLibrary, renderHtml } from "../web/document.tsx";
import { Morning } from "./morning.tsx";
import { REPORT_STYLE } from "./style.ts";

/** The whole report, which needs no other file. Only its charts need scripts. */
export function renderReport(folder: string, state: RunState): string {
  // An extended run still has the file of its earlier finish.
  const insights = state.delivery?.blend ? readInsights(folder) : undefined;
  const charts = `${readFileSync(shipped("dist/report/web/charts.js"), "utf8")}\ndrawAll();`;
  return renderHtml({
    title: `${state.name} · nightfit report`,
    style: REPORT_STYLE,
    scripts: state.best ? [{ code: chartLibrary() }, { type: "module", code: charts }] : [],
    served: false,
    body: h(Morning, { state, insights }),
  });
}

export async function writeReport(folder: string, state: RunState): Promise<void> {
  replaceFile(join(folder, "report.html"), renderReport(folder, state));
}
