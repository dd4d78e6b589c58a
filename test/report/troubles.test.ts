import { expect, test } from "vitest";
import { ended } from "../../src/candidates/imports.ts";
import { owedToChat } from "../../src/deliver/owed.ts";
import { chance } from "../../src/random.ts";
import { outcomeLines } from "../../src/report/ending.ts";
import { chatAdded, verdict } from "../../src/report/shared/answers.ts";
import { costBreakdown } from "../../src/report/shared/costs.ts";
import { nextSteps } from "../../src/report/shared/next-steps.ts";
import { nightTitle } from "../../src/report/shared/title.ts";
import { nightTroubles } from "../../src/report/shared/troubles.ts";
import { buildSummary } from "../../src/report/summary.ts";
import { figure } from "../../src/text.ts";
import { attemptEvents, folded, header, PLACE } from "../support/events.ts";
import { VERIFIED } from "./support.ts";

const { budget, wiring } = header();
const HOST = { type: "host", name: "local", info: { warnings: [] }, pricePerHour: 0 };
const RESUMED = { type: "resumed", budget, wiring, reopens: false };
const [asked, replied] = attemptEvents(1, 0.5);
const setback = (kind, text = "No.") => ({ type: "setback", turn: 1, setback: { kind, sent: "no", text }, retryAt: 0 });
const builtin = (id, score) =>
  attemptEvents(id, score)
    .slice(2)
    .map((event) => (event.type === "started" ? { ...event, source: "builtin", turn: undefined } : event));
const finish = (delivery = {}) => [
  { type: "finishing", stop: "time" },
  { type: "finished", delivery: { sealed: null, blend: null, files: [], warnings: [], ...delivery } },
];
const MODEL = {
  files: ["model"],
  sealed: { score: 0.8, low: 0.7, high: 0.9, rows: 100, reused: false },
  blend: { members: [{ attempt: 1, weight: 1 }], score: 0.8 },
};

/** Each entry is a minute of the night, and the events in it. */
const night = (timeline, over = { task: VERIFIED }) =>
  folded(
    timeline.flatMap(([minute, ...events]) => events.flat().map((event) => ({ ...event, at: 60_000 * minute }))),
    over,
  );
const lengths = (state, now?) =>
  nightTroubles(state, now).map(({ kind, seconds, times }) => [kind, seconds / 60, times]);

test("a chat that is refused all night shows in the verdict, the summary, the terminal and the costs", () => {
  const refused = [asked, setback("blocked", "403 Forbidden")];
  const early = [
    [0, HOST, builtin(1, 0.8), refused],
    [30, refused],
  ];
  expect(nightTroubles(night(early), 45 * 60_000)).toMatchObject([{ ongoing: true, seconds: 2700, of: "mine" }]);

  const state = night([...early, [480, finish(MODEL)]]);
  const text = 'The chat "mine" was refusing messages for 8h, and never answered. Notice: 403 Forbidden';
  expect(buildSummary(state)).toMatchObject({
    verdict: "The model is ready. But the night went badly: chat refused.",
    warnings: [text],
    troubles: [{ kind: "chat-blocked", seconds: 8 * 3600, serious: true }],
  });
  expect(outcomeLines(state)).toContainEqual({ text: `  ${text}`, tone: "bad" });
  expect(chatAdded(state)).toBe("Nothing: it never answered.");
  expect(costBreakdown(state).time[0]).toMatchObject({ label: expect.stringContaining("for the chat"), text: "8h" });
  expect(nextSteps("it's $HOME", state).map(({ command }) => command)).toEqual([
    `nightfit predict "it's \\$HOME" new.csv --out predictions.csv`,
    "nightfit doctor --chat mine",
    `nightfit resume "it's \\$HOME" --time 1h`,
  ]);
});

test("a limit lasts until the message that is answered, and a fallback's outage until the first chat is back", () => {
  const spare = { ...asked, chat: "spare" };
  const timeline = [
    [0, HOST, asked, setback("limit")],
    [10, spare, setback("down")],
    [40, asked],
    [42, replied],
    [100, finish()],
  ];
  const state = night(timeline, { task: VERIFIED, wiring: { ...wiring, chats: ["mine", "spare"] } });
  expect(lengths(state)).toEqual([
    ["chat-limit", 40, 1],
    ["chat-down", 30, 1],
  ]);
});

test("the host's, MLflow's and the controller's outages, and what the finish lost, each have their length", () => {
  const trouble = (kind, more = {}) => ({ type: "trouble", kind, of: "local", text: "Why.", ...more });
  const [started, ended] = builtin(1, 0.8);
  const timeline = [
    [0, HOST, started, { type: "queued", attempt: 1, reason: "Priority" }],
    [7, { type: "queued", attempt: 1, reason: null }, trouble("host-away")],
    [9, trouble("host-away", { over: true }), trouble("host-reset")],
    [10, HOST, trouble("host-away"), trouble("mlflow", { of: undefined })],
    [13, { type: "alive" }],
    [73, RESUMED, ended],
    [100, trouble("asleep", { lasted: 15 * 60_000 })],
    [240, finish({ ...MODEL, warnings: ["Attempt 2 was left out."] })],
    // Going on with a finished run is no outage.
    [900, RESUMED],
  ];
  expect(lengths(night(timeline))).toEqual([
    ["controller", 60, 1],
    ["asleep", 15, 1],
    ["host-queued", 7, 1],
    ["host-away", 5, 2],
    ["mlflow", 3, 1],
    ["host-reset", 1, 1],
    ["left-out", 0, 1],
  ]);
});

test("whatever the order of events, no outage is negative or longer than the night, and none outlasts the finish", () => {
  const kinds = ["host-away", "host-reset", "packages", "mlflow"];
  const moves = [
    ...["limit", "down", "blocked", "lost"].map((kind) => [asked, setback(kind)]),
    ...kinds.flatMap((kind) =>
      [true, undefined].map((over) => ({ type: "trouble", kind, of: "local", text: "", over })),
    ),
    ...[HOST, RESUMED],
  ];
  for (let seed = 0; seed < 100; seed++) {
    const timeline = Array.from({ length: 20 }, (_, i) => [i, moves[Math.floor(moves.length * chance(`${seed}`, i))]]);
    const troubles = nightTroubles(night([...timeline, [20, finish()]]));
    expect(troubles.filter(({ seconds, ongoing }) => ongoing || seconds < 0 || seconds > 1200)).toEqual([]);
    const ofChat = troubles.filter(({ kind }) => kind.startsWith("chat-"));
    expect(ofChat.reduce((sum, { seconds }) => sum + seconds, 0)).toBeLessThanOrEqual(1200);
  }
});

test.each([
  [{ ...MODEL, yardsticks: { guess: { score: 0.5 } } }, "good", "it beats guessing"],
  [{ ...MODEL, yardsticks: { guess: { score: 0.75 } } }, "warning", "not clearly better than guessing"],
  [{ ...MODEL, yardsticks: { guess: { score: 0.95 } } }, "warning", "no better than guessing"],
  [{}, "bad", "none of them could be saved"],
])("the verdict follows the model's worth: %#", (delivery, tone, words) => {
  const state = night([[0, HOST, builtin(1, 0.8), finish(delivery)]]);
  expect(verdict(state)).toEqual({ tone, text: expect.stringContaining(words) });
});

test("the chat is credited with what was tuned from its scripts, and with what uses its features", () => {
  const withFeatures = ended("", "from nightfit_lib import features_0123abcd\n");
  const start = (attempt, source, move, script = "") => ({
    type: "started",
    attempt,
    source,
    move,
    script,
    idea: "",
    place: PLACE,
  });
  const state = folded([
    start(1, "builtin", { kind: "draft" }),
    start(2, "chat", { kind: "improve", parent: 1 }, withFeatures),
    start(3, "tuned", { kind: "tune", parent: 2 }),
    start(4, "tuned", { kind: "tune", parent: 1 }),
    start(5, "builtin", { kind: "draft" }, withFeatures),
  ]);
  expect([...owedToChat(state)]).toEqual([2, 3, 5]);
});

test("a blend that trails the best attempt says why, and a tie with the chat claims no share", () => {
  const blend = { members: [2, 3].map((attempt) => ({ attempt, weight: 0.5 })), score: 0.8 };
  const chat = { difference: 0.01, noise: 0.01, verdict: "tie", without: 0.79 };
  const attempts = [0.82, 0.7, 0.75].flatMap((score, i) => attemptEvents(i + 1, score));
  const state = night([[0, attempts, finish({ ...MODEL, blend, yardsticks: { chat } })]]);
  expect(
    outcomeLines(state)
      .map(({ text }) => text)
      .join(),
  ).toContain("#1 scored better and is not in the blend, but");
  expect(chatAdded(state)).toMatch(/^No clear gain\.[^%]*0\.7900 for a blend made without the chat's work[^%]*$/);
});

test("the command to go on gives each of the run's limits again", () => {
  const state = night([[0, finish()]], { budget: { ...budget, messages: 15, spend: 2.5 } });
  expect(nextSteps("run", state)).toEqual([
    {
      text: "Search on, for up to an hour, 15 messages and $2.50.",
      command: "nightfit resume run --time 1h --messages 15 --spend 2.5",
    },
  ]);
});

test("nights on one file have different titles, and large figures have separators", () => {
  const title = (folder) =>
    nightTitle(folded([], { task: VERIFIED, folder }))
      .split(" · ")
      .slice(0, 2);
  expect(["runs/2026-01-02-test-2", "/tmp/mine"].map(title)).toEqual([
    ["test-2", "y"],
    ["test (mine)", "y"],
  ]);
  expect([1234567.89, -1000, 693.9003, 96.3509, 9.5].map(figure)).toEqual([
    "1,234,567.9",
    "-1,000.0",
    "693.9",
    "96.35",
    "9.5000",
  ]);
});
