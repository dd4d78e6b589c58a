/** What the live page and the report share. The charts read these colours too, and need six hex digits. */
export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f4f5f9; --card: #ffffff; --well: #f6f7fb; --line: #e0e3ed; --ink: #1a1f33; --soft: #5c657f;
  --accent: #4553d6; --good: #0f7554; --bad: #bb3535; --warn: #8f5b00; --teal: #0b7c96; --plum: #9a3fb0;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #0e111d; --card: #161a2b; --well: #111523; --line: #292f48; --ink: #e7e9f4; --soft: #9ba3bf;
    --accent: #94a0ff; --good: #5fd0a2; --bad: #f78c8c; --warn: #e9b858; --teal: #5cc8e2; --plum: #dc9aee;
  }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body {
  margin: 0; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, -apple-system, "Segoe UI", Roboto, sans-serif; overflow-wrap: anywhere;
}
main { display: grid; grid-template-columns: minmax(0, 1fr); gap: 16px; margin: 0 auto; padding: 20px 24px 48px; }
h1, h2, h3, p, ul, dl, dd, pre, figure { margin: 0; }
h1 { font-size: 24px; line-height: 1.25; font-weight: 650; letter-spacing: -0.015em; }
h2 { font-size: 15px; font-weight: 650; }
h3 { font-size: 14px; font-weight: 600; }
a { color: var(--accent); text-underline-offset: 3px; }
code, pre { font: 12.5px/1.55 ui-monospace, "SF Mono", Menlo, Consolas, monospace; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
.brand { display: inline-flex; gap: 7px; align-items: center; font-weight: 650; color: var(--ink); }
.brand svg { width: 16px; fill: var(--accent); }
.bar, .heading { display: flex; flex-wrap: wrap; gap: 6px 18px; align-items: center; justify-content: space-between; }
.card {
  display: flex; flex-direction: column; gap: 12px; min-width: 0; padding: 18px 20px;
  background: var(--card); border: 1px solid var(--line); border-radius: 12px;
}
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 380px), 1fr)); gap: 16px; }
.note { color: var(--soft); font-size: 13px; }
.gain { color: var(--good); }
.loss { color: var(--bad); }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.tiles { display: flex; flex-wrap: wrap; gap: 16px; }
.tiles .card { flex: 1 1 140px; gap: 0; padding: 14px 20px 16px; }
.tiles dt { color: var(--soft); font-size: 13px; }
.tiles .value { font-size: 26px; line-height: 1.35; font-weight: 650; letter-spacing: -0.02em; }
.tiles .track { height: 4px; margin-top: 8px; }
.track { height: 8px; border-radius: 4px; background: color-mix(in srgb, var(--line) 55%, transparent); }
.track i { display: block; height: 100%; border-radius: inherit; background: var(--accent); }
table { width: 100%; border-collapse: collapse; font-size: 14px; }
th { font-weight: 400; text-align: left; }
.bars { table-layout: fixed; }
.bars th { width: 42%; padding: 4px 14px 4px 0; }
.bars .number { width: 7.5em; }
.bars + .bars { border-top: 1px solid var(--line); border-collapse: separate; border-spacing: 0; padding-top: 12px; }
.warnings { display: grid; gap: 8px; padding: 0; list-style: none; font-size: 14px; }
.warnings:empty { display: none; }
.warnings li { padding-left: 12px; border-left: 3px solid var(--warn); white-space: pre-line; }
.chart { position: relative; height: 280px; }
.scroll { overflow-x: auto; }
@media (max-width: 640px) {
  main { gap: 12px; padding: 14px 12px 32px; }
  .card, .tiles .card { padding: 14px; }
  .tiles, .pair { gap: 12px; }
  .tiles .value { font-size: 22px; }
  .chart { height: 240px; }
  .bars th { width: 50%; }
  .bars .number { width: 6.5em; white-space: normal; }
}
`;
