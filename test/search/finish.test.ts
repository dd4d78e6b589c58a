// The finish's patience, on a clock that counts each wait without waiting.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { TICK } from "../../src/abort.ts";
import { finish, finishAllowance, Unfinished } from "../../src/search/finish.ts";
import { prune } from "../../src/search/prune.ts";
import { scratch } from "../support/basics.ts";
import { attemptEvents, folded } from "../support/events.ts";
import { quiet } from "../support/plain.ts";

vi.mock("node:timers/promises", () => ({
  setTimeout: async (_ms, _value, { signal }) => {
    await new Promise(setImmediate);
    signal.throwIfAborted();
  },
}));

const { signal } = new AbortController();

/** Finishes with refits that each have a limit of 700 s and take these seconds. */
async function finishing(rounds, host = {}) {
  const events = [];
  const journal = { state: folded(attemptEvents(1, 0.8)), record: ({ type }) => events.push(type) };
  const mode = {
    reserve: () => 1000,
    async finish(_machine, _state, _seconds, signal, onRefit) {
      for (const seconds of rounds) {
        onRefit?.(700);
        for (let ms = 0; ms < 1000 * seconds; ms += TICK) await sleep(TICK, undefined, { signal });
      }
      return { files: [] };
    },
  };
  const pool = { anywhere: (signal, action) => action({}, signal) };
  await finish({ journal, mode, folder: scratch(), progress: quiet, hosts: [{ host }] }, pool, signal);
  return events;
}

test("refits that hang reach their own limits, round after round", async () => {
  expect(await finishing([700, 700, 1])).toEqual(["finished"]);
});

test("a host that is away, or lets a job outlive its limit, is not waited for without end", async () => {
  await expect(finishing([700], { awaySince: 1 })).rejects.toThrow(Unfinished);
  await expect(finishing([1100])).rejects.toThrow(Unfinished);
});

test.each([
  ["all the time left", [50, 20, 60], 50],
  ["its estimate, where that is a little late", [19, 25, 60], 25],
  ["no more than 10 s past a short budget", [19, 70, 60], 29],
  ["a tenth of a night whose time ran out", [-500, 4000, 28_800], 2880],
])("the finish plans for %s", (_, seconds, planned) => {
  expect(finishAllowance(...seconds.map((one) => 1000 * one))).toBe(1000 * planned);
});

test("script mode's best job stays on a pod that has a new address", async () => {
  const state = folded([...attemptEvents(1, 0.8), ...attemptEvents(2, 0.7)]);
  const jobs = new Map(Object.entries({ "001": 1, "002": 2 }));
  await prune({ ...state, task: { mode: "script" } }, { name: "new", remove: async () => {} }, jobs, signal);
  expect([...jobs.keys()]).toEqual(["001"]);
});
