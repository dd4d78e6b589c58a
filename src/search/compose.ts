import prettyMs from "pretty-ms";
import { iterationsLeft, messagesLeft } from "../conversation/budget.ts";
import { knownTurns } from "../conversation/exchange.ts";
import type { Move } from "../journal/events.ts";
import { fixedMetric, getAttempt, parentIds, type RunState, type Turn } from "../journal/state.ts";
import { fenced } from "../markdown.ts";
import { METRIC_NAMES, metricOf } from "../problem/metrics/catalog.ts";
import { OUTPUTS } from "../problem/outputs/index.ts";
import { counted } from "../text.ts";
import { canLook, LOOK_CHARACTERS, LOOK_SECONDS } from "../validate/look.ts";
import { type Briefing, request, results, standings } from "./briefing.ts";
import { searchLeft } from "./budget.ts";
import type { SearchContext } from "./context.ts";
import { describeResult, describeScore, hostsInWords, ledger } from "./feedback.ts";
import { baselineRequest, originInWords } from "./given.ts";
import { policyInWords } from "./installs.ts";
import { nextMove } from "./policy.ts";
import { MOST } from "./reading.ts";
import { scoreTag } from "./score-line.ts";

/** A conversation is replaced by a fresh one after this many replies in a row with nothing to run. */
const MOST_UNUSABLE = 3;
/** A fresh conversation is told this many of the person's latest hints. */
const MOST_HINTS = 10;
/** A model that is told of less time than this gives up. */
const LEAST_RUN_TIME = 20_000;
const ONE_SCRIPT = { ideas: "", first: false, look: false, last: false };

type Composed = Pick<Turn, "move" | "fresh" | "prompt" | "reports" | "hints" | "looks">;

/** The next message. A conversation is told only what it does not know, and a fresh one all that matters. */
export function compose(context: SearchContext, to: Pick<Turn, "id" | "chat" | "role">, data: string): Composed {
  const { state } = context.journal;
  const { render } = context.prompts;
  const verified = state.task.mode === "verified";
  const stuck = state.unusableReplies > 0 && state.unusableReplies % MOST_UNUSABLE === 0;
  const known = stuck ? [] : knownTurns(state, to, ({ prompt, reply }) => prompt.length + (reply?.text.length ?? 0));
  const fresh = known.length === 0;
  const answered = state.turns.findLast((turn) => turn.reply);
  const plan = to.role === "coder" && answered?.role === "planner" ? answered.reply?.text : undefined;
  const move = answered && plan !== undefined ? answered.move : nextMove(state);

  const parts = [`nightfit message ${to.id} (run ${state.id})`];
  if (fresh) parts.push(opening(context, data), ...originInWords(context));
  const {
    parts: news,
    reports,
    looks,
  } = verified ? results(context, known, to.role) : scriptResults(context, known, move);
  parts.push(...news);
  const composed = (move: Move, last = ""): Composed => {
    const prompt = [...parts, ...hintsFor(context, known), last].filter(Boolean).join("\n\n");
    return { move, fresh, prompt, reports, hints: state.hints.length, ...(looks.length > 0 && { looks }) };
  };

  const reading = known.at(-1)?.reply?.reading;
  if (reading && reading.kind !== "script" && reading.kind !== "ideas" && reading.kind !== "plan") {
    const repeatOf = reading.kind === "repeat" ? reading.of : 0;
    parts.push(
      render("again", { cut: reading.kind === "cut", fragment: reading.kind === "fragment", repeatOf, verified }),
    );
    if (!repeatOf) return composed(known.at(-1)?.move ?? move);
  }
  const baseline = baselineRequest(context, fresh);
  if (baseline) return composed(baseline.move, baseline.text);

  const next = verified
    ? standings(context, known, reports)
    : { parts: moveInWords(context, known, move), reports: [] };
  parts.push(...next.parts);
  reports.push(...next.reports);
  const wanted = { ...(verified ? request(state) : ONE_SCRIPT), timeLeft: leftInWords(context) };
  return composed(
    move,
    to.role === "planner"
      ? render("plan", wanted)
      : render("write", { ...wanted, plan: plan ?? "", runTime: runTimeInWords(context) }),
  );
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
    mostIdeas: MOST.ideas,
    mostLooks: MOST.looks,
    canLook: canLook(task),
    lookSeconds: LOOK_SECONDS,
    lookCharacters: LOOK_CHARACTERS,
  });
}

/** A hint may be an answer, so it comes with the question before it, unless the thread itself asked that. */
function hintsFor({ journal: { state }, prompts }: SearchContext, known: Turn[]): string[] {
  return state.hints.slice(known.at(-1)?.hints ?? -MOST_HINTS).map(({ text, at }) => {
    const since = state.hints.findLast((hint) => hint.at < at)?.at ?? 0;
    const asked = state.questions.findLast((question) => question.at >= since && question.at <= at);
    const question = asked && !known.some(({ id }) => id === asked.turn) ? asked.text : "";
    return prompts.render("hint", { hint: text, question });
  });
}

function leftInWords(context: SearchContext): string {
  const { state } = context.journal;
  const time = prettyMs(Math.max(0, searchLeft(context, Date.now())), { unitCount: 2, secondsDecimalDigits: 0 });
  const [ideas, messages] = [iterationsLeft(state), messagesLeft(state)];
  const limits =
    state.task.mode === "verified" ? { idea: ideas, message: messages } : { script: Math.min(ideas, messages) };
  const counts = Object.entries(limits).flatMap(([noun, left]) => (Number.isFinite(left) ? counted(left, noun) : []));
  return [time, ...counts].join(" and ");
}

/** A reply's share of the host's time, where that is short for the messages that are left. */
function runTimeInWords(context: SearchContext): string {
  const { state } = context.journal;
  const share = searchLeft(context, Date.now()) / messagesLeft(state) / (state.task.builtin ? 2 : 1);
  if (!(share > 0 && share < state.budget.attemptTime)) return "";
  return prettyMs(Math.max(LEAST_RUN_TIME, share), { unitCount: 2, secondsDecimalDigits: 0 });
}

function scriptResults(context: SearchContext, known: Turn[], move: Move): Briefing {
  const { state } = context.journal;
  const reported = Math.max(0, ...known.flatMap((turn) => turn.reports.map((id) => getAttempt(state, id).order ?? 0)));
  const news = state.written
    .filter(({ order = 0 }) => order > reported)
    .sort((a, b) => (a.order ?? 0) - (b.order ?? 0));
  const repairs = (id: number): boolean => move.kind === "repair" && move.parent === id;
  const told = news.filter(({ id }, index) => index >= news.length - (known.length === 0 ? 1 : 3) || repairs(id));
  return {
    parts: told.map((attempt) => describeResult(context, attempt)),
    reports: told.map(({ id }) => id),
    looks: [],
  };
}

/** In script mode: what was tried, the scripts that the move needs, and the move. */
function moveInWords({ journal: { state }, prompts: { render } }: SearchContext, known: Turn[], move: Move): string[] {
  const { best } = state;
  const [fresh, first] = [known.length === 0, state.written.length === 0];
  const parts: string[] = [];
  if (!first && (fresh || move.kind !== "repair")) {
    parts.push(
      render("ledger", { ledger: ledger(state, fresh ? 30 : 12), best: best ? describeScore(state, best) : "" }),
    );
  }
  for (const attempt of new Set([...parentIds(move), ...(fresh && best ? [best.id] : [])])) {
    const script = fenced(getAttempt(state, attempt).script, "python");
    if (!seen(state, known, attempt)) parts.push(render("script", { attempt, script, params: "" }));
  }
  if (move.kind === "combine") parts.push(render("combine", { parent: move.parent, other: move.other }));
  else if (move.kind === "repair") parts.push(render("repair", { parent: move.parent }));
  else if (move.kind === "improve") {
    parts.push(render("improve", { parent: move.parent, best: move.parent === best?.id, builtin: false }));
  } else parts.push(render("draft", { first }));
  return parts;
}

/** Whether the conversation holds this attempt's script: as a reply of its own, or shown in a prompt. */
function seen(state: RunState, known: Turn[], id: number): boolean {
  const { turn: written, script } = getAttempt(state, id);
  return known.some(
    (turn) => turn.id === written || (turn.prompt.includes(script) && turn.prompt.includes(`ttempt ${id}`)),
  );
}
