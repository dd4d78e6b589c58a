export const REPORT_STYLE = `
main { max-width: 940px; }
header h1 { margin-top: 24px; font-size: 30px; }
header p.note { font-size: 14px; margin-bottom: 4px; }
.answer { gap: 18px; }
.answer .pair { gap: 20px 40px; grid-template-columns: repeat(auto-fit, minmax(min(100%, 260px), 1fr)); }
.answer h2 { color: var(--soft); font-weight: 500; }
.big { font-size: clamp(34px, 7vw, 50px); line-height: 1.25; font-weight: 680; letter-spacing: -0.03em; }
.answer .pair > :first-child .big { color: var(--accent); }
.interval, .whisker div { position: relative; }
.interval *, .whisker i { position: absolute; }
.interval { height: 44px; margin: 0 5.5em; color: var(--soft); font-size: 12px; white-space: nowrap; }
.interval .span { top: 7px; height: 10px; border-radius: 5px; background: var(--accent); opacity: 0.25; }
.interval .dot { top: 4px; width: 16px; height: 16px; margin-left: -8px; border-radius: 50%; background: var(--accent); }
.interval .tick { top: 0; width: 2px; height: 24px; margin-left: -1px; background: var(--ink); }
.interval .from { top: 3px; transform: translateX(calc(-100% - 8px)); }
.interval .to { top: 3px; margin-left: 8px; }
.interval .under { top: 25px; transform: translateX(-50%); }
h3.tie { color: var(--soft); }
h3 { padding: 4px 0 6px; }
.ideas tr { border-top: 1px solid var(--line); }
.ideas th { padding: 7px 16px 7px 0; }
.ideas .number { width: 6.5em; }
.whisker { width: 26%; background: linear-gradient(var(--line), var(--line)) center / 1px 100% no-repeat; }
.whisker.tie { color: var(--soft); }
.whisker .span { top: -1px; height: 2px; background: currentColor; }
.whisker .dot { top: -4px; width: 8px; height: 8px; margin-left: -4px; border-radius: 50%; background: currentColor; }
.whisker .dot.far { border-radius: 0; clip-path: polygon(0 50%, 100% 0, 100% 100%); }
.matrix { border-collapse: separate; border-spacing: 3px; overflow-wrap: normal; }
.matrix th { padding: 4px 8px; color: var(--soft); text-align: right; }
.matrix thead th { text-align: center; vertical-align: bottom; }
.matrix .corner { width: 7.5em; font-size: 12px; text-align: right; vertical-align: bottom; }
.matrix tbody td { height: 76px; border-radius: 6px; font-size: 18px; text-align: center; }
.matrix.dense { border-spacing: 2px; font-size: 12px; }
.matrix.dense thead th { padding: 4px 0; }
.matrix.dense thead span { writing-mode: vertical-rl; max-height: 9em; text-align: right; }
.matrix.dense tbody td { min-width: 22px; height: 26px; border-radius: 3px; font-size: 12px; }
.card > .scroll { margin: auto 0; }
@media (max-width: 640px) { .whisker { width: 18%; } .ideas .number { width: 5em; } }
@media print { body { background: none; print-color-adjust: exact; } .card { break-inside: avoid; } }
`;
