import prettyMs from "pretty-ms";
import { iterationsLeft, messagesLeft } from "../conversation/budget.ts";
import { knownTurns } from "../conversation/exchange.ts";
import type { Move } from "../journal/events.ts";
import { fixedMetric, getAttempt, parentIds, type RunState, type Turn } from "../journal/state.ts";
import { fenced } from "../markdown.ts";
import { METRIC_NAMES, metricOf } from "../problem/metrics/catalog.ts";
import { OUTPUTS } from "../problem/outputs/index.ts";
import { counted } from "../text.ts";
import { libraryFiles } from "../validate/library.ts";
import { isBuiltIn } from "../validate/records.ts";
import { searchLeft } from "./budget.ts";
import type { SearchContext } from "./context.ts";
import { describeResult, describeScore, hostsInWords, ledger } from "./feedback.ts";
import { policyInWords } from "./installs.ts";
import { nextMove } from "./policy.ts";
import { scoreTag } from "./score-line.ts";

/** A conversation is replaced by a fresh one after this many replies in a row with nothing to run. */
const MOST_UNUSABLE = 3;
/** A fresh conversation is told this many of the person's latest hints. */
const MOST_HINTS = 10;

type Composed = Pick<Turn, "move" | "fresh" | "prompt" | "reports" | "hints">;

/** The next message. A conversation is told only what it does not know, and a fresh one all that matters. */
export function compose(context: SearchContext, to: Pick<Turn, "id" | "chat" | "role">, data: string): Composed {
  const { state } = context.journal;
  const { render } = context.prompts;
  const stuck = state.unusableReplies > 0 && state.unusableReplies % MOST_UNUSABLE === 0;
  const known = stuck ? [] : knownTurns(state, to, ({ prompt, reply }) => prompt.length + (reply?.text.length ?? 0));
  const fresh = known.length === 0;
  const answered = state.turns.findLast((turn) => turn.reply);
  const plan = to.role === "coder" && answered?.role === "planner" ? answered.reply?.text : undefined;
  const move = answered && plan !== undefined ? answered.move : nextMove(state);
  const parts = [`nightfit message ${to.id} (run ${state.id})`];

  const reported = Math.max(0, ...known.flatMap((turn) => turn.reports.map((id) => getAttempt(state, id).order ?? 0)));
  const news = state.written
    .filter(({ order = 0 }) => order > reported)
    .sort((a, b) => (a.order ?? 0) - (b.order ?? 0));
  const told = news.filter(({ id }, index) => index >= news.length - (fresh ? 1 : 3) || repairs(move, id));
  if (fresh) parts.push(opening(context, data));
  parts.push(...told.map((attempt) => describeResult(context, attempt)));

  const hints = state.hints.slice(known.at(-1)?.hints ?? -MOST_HINTS);
  const composed = (move: Move): Composed => {
    const prompt = parts.join("\n\n");
    return { move, fresh, prompt, reports: told.map(({ id }) => id), hints: state.hints.length };
  };
  const hint = (): number => parts.push(...hints.map(({ text }) => render("hint", { hint: text })));

  const reading = known.at(-1)?.reply?.reading;
  if (reading && reading.kind !== "script" && reading.kind !== "plan") {
    const repeatOf = reading.kind === "repeat" ? reading.of : 0;
    parts.push(render("again", { cut: reading.kind === "cut", fragment: reading.kind === "fragment", repeatOf }));
    if (!repeatOf) {
      hint();
      return composed(known.at(-1)?.move ?? move);
    }
  }

  const first = !state.best && state.written.length === 0;
  if (!first && (fresh || move.kind !== "repair")) {
    parts.push(
      render("ledger", {
        ledger: ledger(state, fresh ? 30 : 12),
        best: state.best ? describeScore(state, state.best) : "",
      }),
    );
  }
  const needed = [...parentIds(move), fresh ? bestWritten(state) : 0];
  for (const id of new Set(needed)) if (id > 0 && !seen(state, known, id)) parts.push(showScript(context, id));

  if (move.kind === "combine") parts.push(render("combine", { parent: move.parent, other: move.other }));
  else if (move.kind === "repair") parts.push(render("repair", { parent: move.parent }));
  else if (move.kind === "improve") {
    const builtin = getAttempt(state, move.parent).source === "builtin";
    parts.push(render("improve", { parent: move.parent, best: move.parent === state.best?.id, builtin }));
  } else parts.push(render("draft", { first }));
  hint();
  const timeLeft = leftInWords(context);
  parts.push(to.role === "planner" ? render("plan", { timeLeft }) : render("write", { plan: plan ?? "", timeLeft }));
  return composed(move);
}

function opening({ journal: { state }, prompts, install }: SearchContext, data: string): string {
  const { task, budget } = state;
  const facts = {
    goal: task.goal,
    data,
    metric: task.metric,
    better: metricOf(task).better,
    host: hostsInWords(state),
    installs: policyInWords(install),
    attemptTime: prettyMs(Math.min(budget.attemptTime, budget.time), { verbose: true, unitCount: 2 }),
  };
  if (task.mode === "script") {
    const metric = fixedMetric(state);
    const scoreLine = {
      metric: metric ?? "the metric",
      tag: scoreTag(metric),
      choices: metric ? "" : METRIC_NAMES.join(", "),
    };
    return prompts.render("opening-script", { ...facts, ...scoreLine });
  }
  return prompts.render("opening-verified", {
    ...facts,
    regression: OUTPUTS[task.kind].continuous,
    several: task.several ?? false,
    weighted: task.weight !== undefined || task.custom?.weighs === true,
    forecast: task.split?.kind === "forecast",
    builtin: task.builtin,
  });
}

function leftInWords(context: SearchContext): string {
  const { state } = context.journal;
  const time = prettyMs(Math.max(0, searchLeft(context, Date.now())), { unitCount: 2, secondsDecimalDigits: 0 });
  const scripts = Math.min(iterationsLeft(state), messagesLeft(state));
  return Number.isFinite(scripts) ? `${time} and ${counted(scripts, "script")}` : time;
}

function repairs(move: Move, id: number): boolean {
  return move.kind === "repair" && move.parent === id;
}

/** A built-in script is long and is shown only when it is to be changed. */
function bestWritten({ best }: RunState): number {
  return best?.source === "chat" ? best.id : 0;
}

/** Whether the conversation holds this attempt's script: as a reply of its own, or shown in a prompt. */
function seen(state: RunState, known: Turn[], id: number): boolean {
  const { turn: written, script } = getAttempt(state, id);
  return known.some(
    (turn) => turn.id === written || (turn.prompt.includes(script) && turn.prompt.includes(`ttempt ${id}`)),
  );
}

function showScript({ journal: { state }, prompts }: SearchContext, id: number): string {
  const attempt = getAttempt(state, id);
  // A script can compute its params from the data, so their text may hold cell values.
  const shared = ([, value]: [string, unknown]): boolean => state.task.share === "samples" || typeof value === "number";
  const params = Object.fromEntries(Object.entries({ ...attempt.params, ...attempt.outcome?.params }).filter(shared));
  // Much of a built-in candidate is in the modules that it imports.
  const library = isBuiltIn(attempt.script, state) ? libraryFiles([attempt.script]) : {};
  const sources = [attempt.script, ...Object.entries(library).map(([path, source]) => `# ${path}\n${source}`)];
  return prompts.render("script", {
    attempt: id,
    script: sources.map((source) => fenced(source, "python")).join("\n\n"),
    params: Object.keys(params).length > 0 ? JSON.stringify(params) : "",
  });
}
