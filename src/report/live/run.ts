import { timeLeft } from "../../conversation/budget.ts";
import { elapsed, isScored, messagesSent, type RunState, type Scored, spent } from "../../journal/state.ts";
import { shellPath, shortPath } from "../../paths.ts";
import { gain } from "../../problem/metrics/catalog.ts";
import { counted, figure, printable } from "../../text.ts";
import { hintOutlook, messageFollows } from "../hints.ts";
import { duration, STOPS, scoring } from "../lines.ts";
import { costBreakdown, dollars } from "../shared/costs.ts";
import { attemptRow, describeTask, ideaText, scoreChart, scoredInOrder } from "../shared/describe.ts";
import { nightTitle } from "../shared/title.ts";
import { nightTroubles, otherWarnings, type Trouble } from "../shared/troubles.ts";
import type { Tile } from "../shared/view.ts";
import type { RunView, Status } from "./api.ts";
import { isGoing, runStatus } from "./runs.ts";

/** A controller writes at least this often, so a longer silence is one that is only starting. */
const LONGEST_SILENCE = 65_000;
const RECORDS_SHOWN = 4;

export function runView(folder: string, state: RunState, from: number): RunView {
  const status = runStatus(folder, state);
  const live = isGoing(status);
  const { last } = state.clock;
  const now = live ? Math.min(Date.now(), last + LONGEST_SILENCE) : last;
  const told = state.turns[messagesSent(state) - 1]?.hints ?? 0;
  const troubles = nightTroubles(state, now);
  const isOngoing = ({ ongoing }: Trouble): boolean => live && ongoing;
  const unsent = messageFollows(state, live) ? "waiting" : "not sent";
  return {
    run: shortPath(folder),
    id: state.id,
    title: nightTitle(state),
    task: describeTask(state),
    scoring: scoring(state),
    status,
    searching: live && !state.stop,
    hintOutlook: state.wiring.chats.length > 0 ? hintOutlook(state, live) : undefined,
    questions: state.questions.map(({ text }) => printable(text)),
    tiles: summaryTiles(state, now, live),
    running: (live ? state.running : []).map((attempt) => ({
      id: attempt.id,
      idea: ideaText(attempt),
      since: `${attempt.waitsFor ? "queued, " : ""}${seconds(now - attempt.startedAt)}`,
      skipped: attempt.skipped === true,
    })),
    news: currentNews(folder, state, status, now),
    hints: state.hints.map(({ text }, index) => ({ text: printable(text), state: index < told ? "sent" : unsent })),
    records: recordHolders(state),
    chart: scoreChart(state, now),
    costs: costBreakdown(state, now),
    alerts: troubles.filter(isOngoing).map(({ text, advice = "" }) => `${text} ${advice}`.trim()),
    warnings: [...troubles.filter((one) => !isOngoing(one)).map(({ text }) => text), ...otherWarnings(state)],
    best: state.best?.id,
    suggested: ((live ? state.written.at(-1) : undefined) ?? state.best ?? state.attempts.at(-1))?.id,
    from,
    rows: state.attempts.slice(from).map((attempt) => attemptRow(attempt, live)),
  };
}

function recordHolders(state: RunState): number[] {
  const records: Scored[] = [];
  for (const attempt of scoredInOrder(state)) {
    const [best] = records;
    if (!best || gain(state.task, attempt.outcome.score, best.outcome.score) > 0) records.unshift(attempt);
  }
  return records.slice(0, RECORDS_SHOWN).map(({ id }) => id);
}

/** A running clock is calmer without its fractions. */
function seconds(ms: number): string {
  return ms < 1000 ? "0s" : duration(ms - (ms % 1000));
}

function summaryTiles(state: RunState, now: number, live: boolean): Tile[] {
  const { best, budget, task, attempts } = state;
  const sealed = state.delivery?.sealed;
  const [used, usd, iterations, messages] = [
    elapsed(state, now),
    spent(state, now),
    state.iterations,
    messagesSent(state),
  ];
  const sent = budget.messages ? `${messages} of ${counted(budget.messages, "message")}` : counted(messages, "message");
  const tiles: (Tile | null | undefined)[] = [
    sealed && {
      label: `Sealed ${task.metric}${sealed.reused ? ", rows reused" : ""}`,
      value: figure(sealed.score),
      note: `95%: ${figure(sealed.low)} to ${figure(sealed.high)}`,
    },
    {
      label: `Best ${task.metric}`,
      value: best ? figure(best.outcome.score) : "–",
      note: best ? `${scoring(state)}, #${best.id}` : "no score",
    },
    {
      label: "Attempts",
      value: attempts.length.toLocaleString("en"),
      note: budget.iterations
        ? `${iterations} of ${counted(budget.iterations, "iteration")}`
        : `${attempts.filter(isScored).length.toLocaleString("en")} scored`,
      share: budget.iterations && iterations / budget.iterations,
    },
    {
      label: live ? "Time left" : "Time",
      value: seconds(live ? timeLeft(state, now) : used),
      note: `${live ? `${seconds(used)} used ` : ""}of ${duration(budget.time)}`,
      share: used / budget.time,
    },
    {
      label: "Spend",
      value: dollars(usd),
      note: budget.spend ? `of ${dollars(budget.spend)}, ${sent}` : sent,
      share: budget.spend && usd / budget.spend,
    },
  ];
  return tiles.flatMap((tile) => tile ?? []);
}

function currentNews(folder: string, state: RunState, status: Status, now: number): string[] {
  const ended = state.stop ? [`The search ended: ${STOPS[state.stop]}.`] : [];
  if (status === "Stopped")
    return ["It stopped before its finish.", `Go on with: nightfit resume ${shellPath(folder)}`];
  if (status === "Finishing") return [...ended, "The results are being made."];
  if (state.delivery) {
    const files = state.delivery.files;
    return [...ended, ...(files.length > 0 ? [`${shortPath(folder)} holds ${files.join(" and ")}.`] : [])];
  }
  const turn = state.turns.at(-1);
  const news = [
    status === "Setting up" && "The host is being set up.",
    ...state.looks.map(({ idea, sight }) => !sight && `Looking: ${printable(idea)}`),
    ...state.running.map(({ id, waitsFor }) => waitsFor && `#${id} is in the queue: ${printable(waitsFor)}`),
    status === "Paused" && "Nothing new starts, and the clock goes on.",
    turn &&
      !turn.setback &&
      !turn.reply &&
      `Waiting for ${turn.chat} to answer message ${turn.id}, ${seconds(now - turn.at)}`,
  ];
  return news.filter((line) => typeof line === "string");
}
