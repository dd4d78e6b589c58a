import { expect, test } from "vitest";
import { catalog } from "../../src/candidates/catalog.ts";
import { networkCandidates } from "../../src/candidates/networks.ts";
import { spareWork } from "../../src/candidates/schedule.ts";

const SHAPE = { rows: 5000, kind: "binary", classes: 2, metric: "f1", roles: Array(20).fill("number"), cores: 2 };
const scored = (score, more = {}) => ({
  status: "scored",
  seconds: 3,
  score,
  validation: { blendWeight: 0, tunable: true, ...more },
});
const chat = (script) => ({ source: "chat", move: { kind: "draft" }, idea: script, script });

function night(builtin = true) {
  const task = { mode: "verified", metric: "f1", builtin };
  const state = { seed: 1, task, attempts: [], hosts: new Map(), budget: { time: 3_600_000 } };
  const add = (work, outcome) => {
    state.attempts.push({ ...work, id: state.attempts.length + 1, outcome });
    if (outcome.status === "scored") state.best ??= state.attempts.at(-1);
    if (outcome.status === "scored") state.lastScored = state.attempts.at(-1);
    return work;
  };
  const play = (count, outcomeOf, shape = SHAPE) =>
    Array.from({ length: count }, () => {
      const work = spareWork(state, shape, 3600);
      return add(work, outcomeOf(work));
    });
  return { state, add, play };
}

const count = (works, script) => works.filter((work) => work.script === script).length;

test("each candidate runs once, a quick one first, and then tuning goes on", () => {
  const { state, play } = night();
  const works = play(300, () => scored(0.7));
  const ideas = [...catalog(SHAPE), ...networkCandidates(state, SHAPE)].map(({ idea }) => idea);
  expect(works[0].idea).toBe("LightGBM, quickly");
  expect(
    works
      .slice(0, ideas.length)
      .map(({ idea }) => idea)
      .sort(),
  ).toEqual(ideas.toSorted());
  for (const work of works.slice(ideas.length)) {
    expect(work).toMatchObject({ source: "tuned", script: state.attempts[work.move.parent - 1].script });
    expect(work.params).toBeUndefined();
  }
  expect(new Set(works.slice(ideas.length).map(({ script }) => script)).size).toBe(14);
  expect(spareWork(structuredClone(state), SHAPE, 100)).toEqual(spareWork(state, SHAPE, 100));
});

test("a table of text gets the text model first, and no other table gets it", () => {
  expect(night().play(1, () => scored(0.7), { ...SHAPE, roles: ["text"] })[0].idea).toMatch(/N-grams/);
  expect(catalog(SHAPE).map(({ family }) => family)).not.toContain("ngrams");
});

test("one that gave way to the chat comes again; one that failed or could not help does not", () => {
  const timesRun = (outcome) => {
    const { play } = night();
    const isForest = ({ idea }) => idea === "Extra trees, with small leaves";
    return play(30, (work) => (isForest(work) ? { seconds: 1, ...outcome } : scored(0.7))).filter(isForest).length;
  };
  expect(timesRun({ status: "stopped" })).toBe(3);
  expect(timesRun({ status: "stopped", params: {} })).toBe(1);
  expect(timesRun({ status: "failed" })).toBe(1);
  expect(timesRun({ status: "stopped", kept: true })).toBeGreaterThan(3);
});

test("a large table is sampled to fit the time, and nothing but the first model starts without time", () => {
  const large = { ...SHAPE, rows: 1_000_000 };
  const { state, add } = night();
  expect(add(spareWork(state, large, 0.1), scored(0.7)).params.rows).toBeLessThan(20_000);
  expect(spareWork(state, large, 0.1)).toBeUndefined();
  expect(spareWork(state, large, 60).params.rows).toBeLessThan(large.rows);
  expect(catalog(large).map(({ family }) => family)).not.toContain("gaussian_process");
});

test("with the built-in candidates off, only the chat's scripts with a space are tuned", () => {
  const { state, add } = night(false);
  add(chat("fixed"), scored(0.9, { tunable: false }));
  expect(spareWork(state, SHAPE, 100)).toBeUndefined();
  add(chat("open"), scored(0.8));
  expect(spareWork(state, SHAPE, 100)).toEqual({
    source: "tuned",
    move: { kind: "tune", parent: 2 },
    idea: "Tuned: open",
    script: "open",
    seconds: 360,
  });
});

test("tuning favours the best, leaves a stalled branch for one that helps, and drops one that keeps failing", () => {
  const { add, play } = night(false);
  for (const [script, score] of Object.entries({ top: 0.9, other: 0.8, broken: 0.7 })) add(chat(script), scored(score));
  const early = play(60, ({ script }) =>
    script === "broken" ? { status: "failed", seconds: 1, reason: "" } : scored(0.5),
  );
  expect(count(early, "top")).toBeGreaterThan(count(early, "other"));
  expect(count(early, "broken")).toBe(3);
  const late = play(60, ({ script }) => scored(0.5, { blendWeight: script === "other" ? 0.2 : 0 }));
  expect(count(late, "other")).toBeGreaterThan(3 * count(late, "top"));
});

test("a script whose space is used up is tuned no more", () => {
  const { state, add, play } = night(false);
  add(chat("small"), scored(0.9));
  play(1, () => ({ status: "failed", seconds: 1, reason: "Its space has no point left that is unlike those tried" }));
  expect(spareWork(state, SHAPE, 100)).toBeUndefined();
});

test("a text column among others gets n-grams right after the floor", () => {
  const works = night().play(2, () => scored(0.7), { ...SHAPE, roles: [...SHAPE.roles, "text"] });
  expect(works.map(({ idea }) => idea)).toEqual(["LightGBM, quickly", "N-grams of the text, as written"]);
});

test("the family that carries the blend goes first, and its member is averaged over seeds once, more slowly", () => {
  const ideasWith = (leader) => {
    const { state, play } = night();
    return play(60, ({ idea }) => {
      const found = state.attempts.findIndex((attempt) => attempt.idea === leader);
      const attempt = idea === leader ? state.attempts.length + 1 : Math.max(found, 0) + 1;
      const blend = { members: [{ attempt, weight: 1 }], loss: 0.5 };
      return { ...scored(0.7, { blend, foldSeconds: [1, 1, 1, 1, 1] }), params: { learning_rate: 0.05 } };
    });
  };
  const [boosted, forest] = ["CatBoost, of depth 6", "Extra trees, with small leaves"].map(ideasWith);
  const place = (works) => works.findIndex(({ idea }) => idea === "CatBoost, of depth 4");
  expect(place(boosted)).toBeLessThan(place(forest));
  const averaged = (works) => works.filter(({ idea }) => idea.startsWith("Averaged"));
  expect(averaged(forest)).toEqual([]);
  expect(averaged(boosted)).toMatchObject([
    { script: expect.stringContaining('averaged(globals(), 6, "random_state")'), params: { learning_rate: 0.03 } },
  ]);
});
