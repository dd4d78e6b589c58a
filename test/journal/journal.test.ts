import { readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Journal } from "../../src/journal/journal.ts";
import { readJournal } from "../../src/journal/read.ts";
import { elapsed, messagesSent } from "../../src/journal/state.ts";
import { runFiles } from "../../src/run-folder.ts";
import { redactor } from "../../src/secrets.ts";
import { scratch } from "../support/basics.ts";
import { attemptEvents, folded, header } from "../support/events.ts";

const plain = (text) => text;

async function written(events, redact = plain) {
  const folder = scratch();
  const journal = await Journal.create(folder, header(), redact);
  for (const event of events) journal.record(event);
  journal.close();
  return { folder, file: runFiles(folder).journal, state: journal.state };
}

const night = [0.5, null, 0.7].flatMap((score, index) => attemptEvents(index + 1, score));

test("reading a journal gives the state that wrote it, whatever its text", async () => {
  const scores = fc.array(fc.option(fc.double({ min: 0, max: 1, noNaN: true })), { maxLength: 4 });
  const property = fc.asyncProperty(scores, fc.string({ unit: "binary" }), async (scores, text) => {
    const events = scores.flatMap((score, index) => attemptEvents(index + 1, score));
    const { folder, state } = await written([...events, { type: "warning", text }]);
    expect(readJournal(folder).state).toEqual(state);
    expect(state.warnings).toEqual([text]);
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test("a journal cut at any byte keeps its whole lines and can be written on", async () => {
  const { folder, file } = await written(night);
  const whole = readFileSync(file);
  const property = fc.property(fc.integer({ min: whole.indexOf("\n") + 1, max: whole.length }), (length) => {
    writeFileSync(file, whole.subarray(0, length));
    const journal = Journal.open(folder, plain);
    journal.record({ type: "alive" });
    journal.close();
    expect(readJournal(folder).lines).toBe(whole.subarray(0, length).toString().split("\n").length);
  });
  fc.assert(property, { seed: 2, numRuns: 100 });
});

test.each([
  ["a garbled line", (lines) => lines.with(3, "{oops"), 4],
  ["a missing line", (lines) => lines.toSpliced(4, 1), 5],
  ["a doubled line", (lines) => lines.toSpliced(2, 0, lines[2]), 4],
  ["an unknown event", (lines) => lines.with(1, '{"line":2,"type":"party","at":1}'), 2],
])("%s is reported, and the file is left alone", async (_, damage, line) => {
  const { folder, file } = await written(night);
  const damaged = damage(readFileSync(file, "utf8").split("\n")).join("\n");
  writeFileSync(file, damaged);
  expect(() => Journal.open(folder, plain)).toThrow(`damaged at line ${line}:`);
  expect(readFileSync(file, "utf8")).toBe(damaged);
});

test("a newer format is refused", async () => {
  const { folder, file } = await written(night);
  writeFileSync(file, readFileSync(file, "utf8").replace('"format":1', '"format":2'));
  expect(() => readJournal(folder)).toThrow("Upgrade nightfit");
});

test("a run is not overwritten, unless it never began", async () => {
  await expect(Journal.create((await written(night)).folder, header(), plain)).rejects.toThrow("already holds a run");
  const again = await Journal.create((await written([])).folder, header({ id: "new" }), plain);
  expect(again.state.id).toBe("new");
});

test("secrets are masked, and a password that is one of nightfit's words harms nothing", async () => {
  const events = [...night, { type: "warning", text: "key sk-12345678" }];
  const { folder, file } = await written(events, redactor(["sk-12345678", "scored"]));
  expect(readFileSync(file, "utf8")).not.toContain("sk-12345678");
  expect(readJournal(folder).state.best.id).toBe(3);
});

test("the best of an error metric is the lowest", () => {
  const task = { ...header().task, metric: "rmse" };
  expect(folded([...attemptEvents(1, 0.9), ...attemptEvents(2, 0.3)], { task }).best.id).toBe(2);
});

test("time without a controller does not count", () => {
  const { budget, wiring } = header();
  const state = folded([
    { type: "alive", at: 1000 },
    { type: "resumed", budget, wiring, reopens: false, at: 50_000 },
  ]);
  expect(elapsed(state, 50_500)).toBe(1500);
});

test("a message counts unless it is known not to have arrived", () => {
  const after = (sent) =>
    folded([night[0], { type: "setback", turn: 1, retryAt: 0, setback: { kind: "down", sent, text: "" } }]);
  expect(["no", "unknown", "yes"].map((sent) => messagesSent(after(sent)))).toEqual([0, 1, 1]);
});

test("a resume keeps the hosts that it still names, a pasted ssh line among them", () => {
  const hosts = ["me@box:22", "old"].map((name) => ({ type: "host", name, info: { warnings: [] }, pricePerHour: 0 }));
  const { budget, wiring } = header();
  const resumed = { type: "resumed", budget, wiring: { ...wiring, hosts: ["ssh me@box:22 -i /keys/mine"] } };
  expect([...folded([...hosts, resumed]).hosts.keys()]).toEqual(["me@box:22"]);
});
