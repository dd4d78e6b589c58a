import { existsSync, readFileSync } from "node:fs";
import { h } from "preact";
import { shipped } from "../../paths.ts";
import { chartLibrary, renderHtml } from "../shared/document.tsx";
import { PAGE_STYLE } from "./style.ts";

const LIBRARIES = ["preact", "preact/hooks", "preact/jsx-runtime"];
const OWN_CODE = /^(shared|live\/page)\/[\w-]+\.js$/;

/** The page before its code has drawn anything. `run` is the night that it opens on. */
export function renderShell(run: string): string {
  const imports = Object.fromEntries(LIBRARIES.map((name) => [name, `./code/${name}`]));
  return renderHtml({
    title: "nightfit",
    style: PAGE_STYLE,
    scripts: [
      { type: "importmap", code: JSON.stringify({ imports }) },
      { type: "module", code: 'import "./code/chart.js"; import "./code/live/page/app.js";' },
    ],
    served: true,
    body: h("div", { id: "page", "data-run": run }, h("noscript", null, "This page needs scripts.")),
  });
}

/** One of the page's modules, by its address under code/. */
export function moduleSource(name: string): string | undefined {
  if (name === "chart.js") return chartLibrary();
  if (LIBRARIES.includes(name)) return readFileSync(new URL(import.meta.resolve(name)), "utf8");
  const file = shipped("dist/report", name);
  return OWN_CODE.test(name) && existsSync(file) ? readFileSync(file, "utf8") : undefined;
}
