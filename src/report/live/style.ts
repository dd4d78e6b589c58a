export const PAGE_STYLE = `
main { max-width: 1360px; }
nav, .actions, .title { display: flex; flex-wrap: wrap; gap: 6px 16px; align-items: center; }
nav a { color: var(--soft); font-size: 14px; text-decoration: none; }
nav a:hover { color: var(--accent); text-decoration: underline; }
.actions, .title { gap: 8px 10px; }
button, select, input {
  padding: 6px 12px; border: 1px solid var(--line); border-radius: 8px;
  background: var(--card); color: inherit; font: inherit; font-size: 14px;
}
button, select { cursor: pointer; white-space: nowrap; }
button:hover:enabled { border-color: var(--accent); }
button:disabled { cursor: default; opacity: 0.55; }
button.main { border-color: var(--accent); background: var(--accent); color: var(--card); font-weight: 600; }
button.small, select { padding: 2px 8px; font-size: 13px; }
button.plain { padding: 0; border: 0; background: none; text-align: left; }
button.plain:hover { color: var(--accent); }
dialog { max-width: min(400px, 90vw); padding: 22px; border: 1px solid var(--line); border-radius: 12px; background: var(--card); color: inherit; }
dialog::backdrop { background: #0008; }
dialog p { margin: 8px 0 18px; }
dialog .actions { justify-content: end; }
.pill {
  padding: 2px 10px; border-radius: 99px; color: var(--soft); font-size: 13px; font-weight: 600; white-space: nowrap;
  background: color-mix(in srgb, currentColor 12%, transparent);
}
.pill.Running, .pill.gain { color: var(--good); }
.pill.Paused, .pill.Stopped, .pill.Held { color: var(--warn); }
.pill.Finishing, .pill.Finished, .pill.best { color: var(--accent); }
.pill.Unreadable, .pill.No { color: var(--bad); }
.trouble { padding: 10px 14px; border: 1px solid var(--warn); border-radius: 8px; background: var(--card); white-space: pre-line; }
.clip { min-width: 0; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.split { display: grid; grid-template-columns: minmax(0, 2fr) minmax(0, 1fr); gap: 16px; }
.split.attempts { grid-template-columns: minmax(0, 5fr) minmax(0, 6fr); }
@media (min-width: 901px) { .attempts > :first-child { position: sticky; top: 12px; align-self: start; } }
.split .chart { height: 250px; }

.now { display: grid; flex: 1 1 0; min-height: 110px; gap: 8px; align-content: start; margin: -4px; padding: 4px; overflow-y: auto; list-style: none; font-size: 14px; }
.now li { display: flex; gap: 8px; min-width: 0; align-items: baseline; }
.now li > :first-child { flex: 1; }
.now .note { flex: none; }
.now .lead:not(:first-child) { margin-top: 6px; padding-top: 10px; border-top: 1px solid var(--line); }
.now ~ .note:empty { margin-top: -12px; }
::placeholder { color: var(--soft); }
.hint { display: flex; gap: 8px; }
.hint input { flex: 1; min-width: 0; background: var(--well); }

.tree { height: 510px; margin: 0 -10px -8px; overflow-y: auto; border-radius: 8px; font-size: 14px; }
.tree > div { position: relative; }
.tree:focus-visible { outline-offset: 0; }
.row { position: absolute; left: 0; right: 0; display: flex; gap: 8px; align-items: center; padding: 0 10px; border-radius: 8px; cursor: pointer; white-space: nowrap; outline: 0; }
.row:hover { background: var(--well); }
.row[aria-selected="true"] { background: color-mix(in srgb, var(--accent) 13%, transparent); }
.row > * { flex: none; }
.row .clip { flex: 1; }
.row .number { min-width: 3.6em; }
.row .indent { align-self: stretch; margin-right: -8px; background: linear-gradient(90deg, transparent 7px, var(--line) 7px 8px, transparent 8px) 0 / 12px; }
.row .twist { width: 16px; align-self: stretch; display: grid; place-items: center; margin-right: -4px; }
.row[aria-expanded] .twist::before { content: ""; width: 6px; height: 6px; border: solid var(--soft); border-width: 0 1.5px 1.5px 0; transform: translateY(-1px) rotate(45deg); }
.row[aria-expanded="false"] .twist::before { transform: rotate(-45deg); }
.row .pill { padding: 0 8px; font-size: 12px; }
.running { color: var(--accent); }
.failed, .timeout, .disqualified { color: var(--bad); }
.stopped, .unfinished, .tie { color: var(--soft); }

#detail { display: grid; grid-template-columns: minmax(0, 1fr); scroll-margin-top: 8px; }
.questions { margin: 0; padding-left: 20px; }
.detail { gap: 10px; }
.detail .value { font-size: 18px; font-weight: 650; }
.verdicts { font-size: 14px; }
details { border-top: 1px solid var(--line); padding-top: 10px; }
summary { cursor: pointer; font-size: 14px; font-weight: 600; }
summary::marker { color: var(--soft); }
summary + * { margin-top: 8px; }
pre { max-height: 300px; padding: 8px 12px; overflow: auto; border-radius: 8px; background: var(--well); overflow-wrap: normal; }
pre.prose { white-space: pre-wrap; }
pre.diff { display: grid; grid-template-columns: minmax(max-content, 1fr); padding: 8px 0; }
.diff > * { padding: 0 12px; text-decoration: none; }
.diff > ::before { content: "  "; }
.diff ins { background: color-mix(in srgb, var(--good) 15%, transparent); }
.diff ins::before { content: "+ "; color: var(--good); }
.diff del { background: color-mix(in srgb, var(--bad) 13%, transparent); }
.diff del::before { content: "− "; color: var(--bad); }
.diff .gap { color: var(--soft); }
.diff .gap::before { content: "⋯ "; }
.pictures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 240px), 1fr)); gap: 12px; }
.pictures img { display: block; width: 100%; border: 1px solid var(--line); border-radius: 8px; background: #fff; }

.nights { padding: 0; list-style: none; }
.nights li { display: grid; grid-template-columns: 3fr 7em 3fr 8em 11em; gap: 2px 16px; align-items: center; padding: 10px 0; border-top: 1px solid var(--line); }
.nights .pill { justify-self: start; }
@media (max-width: 900px) {
  .split, .split.attempts { grid-template-columns: minmax(0, 1fr); gap: 12px; }
  .now { flex: none; min-height: 0; max-height: 240px; }
  .tree { height: auto; max-height: 320px; margin-inline: -6px; }
  .row .origin { display: none; }
  .bar > .actions > .note { order: 1; }
  .hint input { font-size: 16px; }
  .nights li { grid-template-columns: 1fr auto; }
  .nights .result { grid-column: 1 / -1; }
}
`;
