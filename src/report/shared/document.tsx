import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type { ComponentChild } from "preact";
import { renderToString } from "preact-render-to-string";
import { STYLE } from "./style.ts";

const ICON =
  "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'><path fill='#6d7af0' d='M6.5 1.2a7 7 0 1 0 8.3 8.3 5.9 5.9 0 0 1-8.3-8.3z'/></svg>";

interface Page {
  title: string;
  style: string;
  /** Nightfit's own code, to be inlined. No other inline script can run. */
  scripts: { type?: "module" | "importmap"; code: string }[];
  /** Whether the page may load from its own server. */
  served: boolean;
  body: ComponentChild;
}

/** Chart.js as one script, with its licence at the top. */
export function chartLibrary(): string {
  const folder = dirname(createRequire(import.meta.url).resolve("chart.js"));
  return readFileSync(join(folder, "chart.umd.min.js"), "utf8").replace(/\/\/# sourceMappingURL=.*/, "");
}

export function renderHtml({ title, style, scripts, served, body }: Page): string {
  const self = served ? "'self'" : "";
  const hashes = scripts.map(({ code }) => `'sha256-${createHash("sha256").update(code).digest("base64")}'`);
  const policy = [
    `default-src ${self || "'none'"}`,
    `script-src ${self} ${hashes.join(" ")}`,
    `img-src ${self} data:`,
    "style-src 'unsafe-inline'",
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!doctype html>\n${renderToString(
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta http-equiv="Content-Security-Policy" content={policy.join("; ")} />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{title}</title>
        <link rel="icon" href={`data:image/svg+xml,${encodeURIComponent(ICON)}`} />
        <style dangerouslySetInnerHTML={{ __html: STYLE + style }} />
      </head>
      <body>
        {body}
        {scripts.map(({ type, code }) => (
          <script key={type} type={type} dangerouslySetInnerHTML={{ __html: code }} />
        ))}
      </body>
    </html>,
  )}\n`;
}
