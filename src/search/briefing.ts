// A message in verified mode: all that came of the last reply, and what there is to build on. The model picks the moves.
import { featuresInWords, sharedFeatures } from "../candidates/feature-trials.ts";
import { iterationsLeft, messagesLeft } from "../conversation/budget.ts";
import type { Dropped } from "../journal/events.ts";
import {
  type Attempt,
  getAttempt,
  isScored,
  isWritten,
  type Look,
  looksInARow,
  MOST_LOOKING,
  type RunState,
  type Turn,
} from "../journal/state.ts";
import { fenced } from "../markdown.ts";
import { figure, oneLine } from "../text.ts";
import { leaderInWords } from "../validate/facts.ts";
import { canLook } from "../validate/look.ts";
import type { SearchContext } from "./context.ts";
import { describeResult, describeScore, ledger, paramsInWords, ranked } from "./feedback.ts";
import { MOST, sentCode } from "./reading.ts";

/** How many of nightfit's own attempts are named beside those in the blend. */
const LEADERS = 3;
/** The characters of earlier code that one message repeats, beyond the first script. */
const MOST_CODE = 12_000;

const LEFT_OUT: Record<Exclude<Dropped["why"], "repeat">, string> = {
  twice: "the reply holds it twice",
  cut: "the reply was cut off there",
  fragment: "it leaves parts out",
  over: `a reply may hold ${MOST.ideas} ideas and ${MOST.looks} looks`,
  loose: "it is no part of a module, of features or of a look",
  early: "only the adaptation was asked for",
};

export interface Briefing {
  parts: string[];
  reports: number[];
  looks: number[];
}

/** What has happened that the thread does not know. A fresh thread gets what no thread in this role was told. */
export function results(context: SearchContext, known: Turn[], role: Turn["role"]): Briefing {
  const { state } = context.journal;
  const { render } = context.prompts;
  const fresh = known.length === 0;
  const earlier = fresh ? state.turns.filter((turn) => turn.reply && turn.role === role) : known;
  const latest = (ids: number[]): number => ids.reduce((a, b) => Math.max(a, b), 0);
  const reported = earlier.flatMap(({ reports }) => reports.map((id) => getAttempt(state, id))).filter(isWritten);
  // A fresh thread is told the last of each again, which marks for its later messages how far it knows.
  const [order, look] = [reported.map(({ order = 0 }) => order), earlier.flatMap(({ looks = [] }) => looks)].map(
    (ids) => latest(ids) - Number(fresh),
  );
  const attempts = state.written
    .filter((attempt) => attempt.outcome && (attempt.order ?? 0) > order)
    .slice(-3 * MOST.ideas);
  const looks = state.looks.filter(({ id, sight }) => sight && id > look).slice(-MOST.looks);
  const [top] = ranked(state, attempts);
  const reading = state.turns.findLast((turn) => turn.reply && turn.role === "coder")?.reply?.reading;
  const dropped = reading?.kind === "ideas" ? reading.dropped : [];
  const parts = [
    ...looks.map((one) => describeLook(context, one)),
    ...attempts.map((attempt) =>
      [describeResult(context, attempt, attempt !== top), featuresInWords(state, attempt) ?? []].flat().join("\n- "),
    ),
    dropped.length > 0
      ? render("dropped", {
          dropped: dropped
            .slice(0, 3 * MOST.ideas)
            .map(droppedInWords)
            .join("\n"),
        })
      : "",
  ];
  return { parts, reports: attempts.map(({ id }) => id), looks: looks.map(({ id }) => id) };
}

function describeLook({ prompts }: SearchContext, { idea, sight }: Look): string {
  return prompts.render("look", {
    idea,
    ok: sight?.ok ?? false,
    output: sight?.output.trim() ? fenced(sight.output) : "",
  });
}

function droppedInWords(dropped: Dropped): string {
  const why = dropped.why === "repeat" ? `it is the same as attempt ${dropped.of}` : LEFT_OUT[dropped.why];
  return `- ${oneLine(dropped.idea, 80)}: ${why}`;
}

/** What there is to build on. `told` are the attempts whose results this message carries. */
export function standings(context: SearchContext, known: Turn[], told: number[]): Omit<Briefing, "looks"> {
  const { state } = context.journal;
  const { render } = context.prompts;
  const { best, lastScored } = state;
  const heard = known.flatMap(({ reports }) => reports).map((id) => getAttempt(state, id));
  const members = lastScored?.outcome.validation?.blend?.members.toSorted((a, b) => b.weight - a.weight) ?? [];
  const own = leaders(
    state,
    members.slice(0, LEADERS).map(({ attempt }) => getAttempt(state, attempt)),
  );
  const news = own.filter((attempt) => !heard.includes(attempt));
  const shared = sharedFeatures(state);
  const untold = state.written.some(({ id, outcome }) => outcome && !told.includes(id));
  const parts = [
    known.length === 0 && untold ? render("ledger", { ledger: ledger(state, 45), best: "" }) : "",
    render("standings", {
      builtIn: news.map((attempt) => leaderLine(state, attempt)).join("\n"),
      leader: heard.every(isWritten) && news.length > 0 ? leaderInWords(state) : "",
      best: best ? describeScore(state, best) : "",
      blend:
        members.length > 1
          ? members.map(({ attempt, weight }) => `${attempt} (${Math.round(100 * weight)}%)`).join(", ")
          : "",
      shared: shared.map(({ attempt }) => attempt).join(", "),
      running: state.running
        .filter(isWritten)
        .map(({ id, idea }) => `attempt ${id} (${oneLine(idea, 60)})`)
        .join(", "),
    }),
  ];
  const broken = told.filter((id) => !isScored(getAttempt(state, id)));
  const strongest = ranked(state, state.written).slice(0, known.length === 0 ? 1 : 0);
  const wanted = new Set([...strongest.map(({ id }) => id), ...shared.map(({ attempt }) => attempt), ...broken]);
  let room = MOST_CODE;
  for (const attempt of [...wanted].map((id) => getAttempt(state, id))) {
    const code = shared.find((one) => one.attempt === attempt.id)?.code ?? sentCode(state, attempt);
    const seen = known.some(({ id, prompt }) => id === attempt.turn || prompt.includes(code.trim()));
    if (seen || (room < MOST_CODE && code.length > room)) continue;
    room -= code.length;
    parts.push(render("script", { attempt: attempt.id, script: fenced(code, "python"), params: "" }));
  }
  return { parts, reports: news.map(({ id }) => id) };
}

/** The best of nightfit's own attempts, one for each script, and those that weigh most in the blend. */
function leaders(state: RunState, members: Attempt[]): Attempt[] {
  const best: Attempt[] = [];
  for (const attempt of ranked(
    state,
    state.attempts.filter((one) => !isWritten(one)),
  )) {
    if (best.length < LEADERS && best.every(({ script }) => script !== attempt.script)) best.push(attempt);
  }
  return [...new Set([...best, ...members.filter((attempt) => !isWritten(attempt))])];
}

function leaderLine(state: RunState, attempt: Attempt): string {
  const result = isScored(attempt) ? `${figure(attempt.outcome.score)} in ${Math.ceil(attempt.outcome.seconds)} s` : "";
  const params = oneLine(paramsInWords(state, attempt), 300);
  return `- ${attempt.id} (${attempt.source}): ${oneLine(attempt.idea, 100)} → ${result}${params && `, with ${params}`}`;
}

/** The facts that the request for ideas is worded by. */
export function request(state: RunState) {
  const [ideas, messages] = [iterationsLeft(state), messagesLeft(state)];
  const count = ideas > 3 ? `3 to ${Math.min(5, ideas)} independent ideas` : `up to ${ideas} independent ideas`;
  return {
    ideas: ideas === 1 ? "one idea" : count,
    first: !state.turns.some((turn) => turn.reply && turn.role === "coder"),
    look: canLook(state.task) && messages > 1 && looksInARow(state) < MOST_LOOKING,
    last: messages <= 1,
  };
}
