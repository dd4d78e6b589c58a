export const REPORT_STYLE = `
main { max-width: 940px; }
header h1 { margin-top: 24px; font-size: clamp(22px, 5vw, 28px); }
header p.note { font-size: 14px; margin-bottom: 4px; }
main > h2 { margin-top: 18px; font-size: 19px; }
b { font-weight: 600; }
.answer { --tone: var(--good); gap: 18px; border-top: 4px solid var(--tone); }
.answer.warning { --tone: var(--warn); }
.answer.bad { --tone: var(--bad); }
.verdict { color: var(--tone); font-size: 20px; line-height: 1.35; font-weight: 650; }
.scores { display: grid; gap: 18px 28px; grid-template-columns: repeat(auto-fit, minmax(min(100%, 190px), 1fr)); font-size: 14px; }
.scores h2 { color: var(--soft); font-size: 14px; font-weight: 500; }
.big { font-size: 34px; line-height: 1.3; font-weight: 680; letter-spacing: -0.03em; }
.big.tie { color: var(--soft); }
.scores > :first-child .big { color: var(--accent); }
.interval { display: grid; grid-template-columns: auto 1fr auto; gap: 2px 18px; align-items: center; color: var(--soft); font-size: 12px; }
.interval > div { display: contents; }
.interval .own { color: var(--accent); }
.interval div div, .whisker div { position: relative; }
.interval div div { height: 1px; background: var(--line); }
.interval i, .whisker i { position: absolute; }
.interval .span { top: -5px; height: 11px; border-radius: 6px; background: currentColor; opacity: 0.25; }
.interval .dot { top: -5px; width: 11px; height: 11px; margin-left: -5px; border-radius: 50%; background: currentColor; }
.warnings li.serious { border-color: var(--bad); }
.facts { display: grid; gap: 8px; font-size: 14px; }
.facts > div { display: grid; grid-template-columns: 11.5em minmax(0, 1fr); gap: 0 16px; }
.facts dt { color: var(--soft); }
.facts dt code { color: var(--ink); }
.steps, .rows, .legend { display: grid; gap: 10px; padding: 0; list-style: none; font-size: 14px; }
.steps pre { margin-top: 4px; padding: 7px 10px; border: 1px solid var(--line); border-radius: 6px; background: var(--well); white-space: pre-wrap; user-select: all; }
.steps pre span { white-space: nowrap; }
.rows { gap: 0; }
.rows li { padding: 7px 0; border-top: 1px solid var(--line); }
.legend { gap: 2px; font-size: 13px; }
.legend li { padding-left: 22px; background: linear-gradient(var(--hue), var(--hue)) 0 9px / 14px 3px no-repeat; }
h3.tie { color: var(--soft); }
h3 { padding: 4px 0 6px; }
.ideas tr, .list tbody tr { border-top: 1px solid var(--line); }
.ideas th { padding: 7px 16px 7px 0; }
.ideas .number { width: 6.5em; }
.list th, .list td { padding: 5px 0; vertical-align: top; }
.list thead th { color: var(--soft); font-size: 13px; vertical-align: bottom; }
.list .number { width: 1%; padding-left: clamp(8px, 3vw, 28px); }
.list thead .number { white-space: normal; overflow-wrap: normal; }
.whisker { width: 26%; background: linear-gradient(var(--line), var(--line)) center / 1px 100% no-repeat; }
.whisker.tie { color: var(--soft); }
.whisker .span { top: -1px; height: 2px; background: currentColor; }
.whisker .dot { top: -4px; width: 8px; height: 8px; margin-left: -4px; border-radius: 50%; background: currentColor; }
.whisker .dot.far { border-radius: 0; clip-path: polygon(0 50%, 100% 0, 100% 100%); }
.findings { display: flex; flex-wrap: wrap; gap: inherit; }
.findings > .card { flex: 1 1 280px; }
.findings > .wide { flex-basis: 100%; }
.fit { container-type: inline-size; margin: auto 0; }
/* The figures shrink until the longest one fits its cell. */
.matrix { --cell: calc(100cqw / var(--columns)); table-layout: fixed; border-collapse: separate; border-spacing: 3px; }
.matrix th { color: var(--soft); font-size: 13px; text-align: right; }
.matrix tbody th { padding-right: 6px; }
.matrix thead th { text-align: center; vertical-align: bottom; }
.matrix .corner { font-size: 11px; text-align: right; vertical-align: bottom; }
.matrix tbody td, .matrix.dense th {
  padding: 0; font-size: min(18px, calc((var(--cell) - 3px) / var(--letters) / 0.66)); white-space: nowrap; text-align: center;
}
.matrix tbody td { height: min(72px, var(--cell)); border-radius: 6px; background: var(--well); }
.matrix.dense { border-spacing: 1px; }
.matrix.dense tbody td, .matrix.dense th { font-size: min(13px, calc((var(--cell) - 1px) / var(--letters) / 0.66)); line-height: 1; }
.matrix.dense tbody td { height: min(28px, calc(var(--cell) - 1px)); border-radius: 2px; }
@media (max-width: 640px) {
  .whisker { width: 18%; }
  .ideas .number { width: 5em; }
  .facts > div { grid-template-columns: minmax(0, 1fr); }
  /* A name has the whole width, and its figures go under it. */
  .list tr, .bars tr { display: grid; grid-template-columns: repeat(3, 1fr); align-items: center; }
  .list tbody th, .bars th { grid-column: 1 / -1; width: auto; padding: 6px 0 0; }
  .list thead { position: sticky; top: 0; background: var(--card); }
  .list thead th:first-child { display: none; }
  .list .number { width: auto; padding: 0 0 4px; }
  .bars tr { grid-template-columns: 1fr auto; }
  .verdict { font-size: 18px; }
  .big { font-size: 28px; }
}
@media print {
  body { background: none; print-color-adjust: exact; }
  main { display: block; padding: 0; }
  main > *, .findings > .card { margin-bottom: 12px; }
  .findings { display: block; }
  .card { display: block; box-decoration-break: clone; }
  .card > * + * { margin-top: 10px; }
  tr, li, .facts > div, .answer, .card:has(.chart, .matrix, .bars, .steps) { break-inside: avoid; }
  h2, h3, .heading { break-after: avoid; }
  .chart canvas { width: 100% !important; height: 100% !important; object-fit: contain; }
}
`;
