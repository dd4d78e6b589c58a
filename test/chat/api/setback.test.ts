import fc from "fast-check";
import { expect, test } from "vitest";
import { parseFailure, toSetback } from "../../../src/chat/api/setback.ts";

const access = { url: "http://127.0.0.1", official: false, key: "sk-planted", keyAdvice: "Set KEY." };
const read = (error) => toSetback(parseFailure(error, access), { name: "api", access, fresh: false, begun: false });
const refusal = (status, message, after) =>
  Object.assign(new Error(message), { status, headers: new Headers({ "retry-after": after }) });

test("reads a wait given as a date", () => {
  expect(read(refusal(429, "", "Fri, 01 Jan 2100 03:00:00 GMT")).until).toBe(Date.UTC(2100, 0, 1, 3));
});

test("any error gives a short setback, with no key and no wait in the past", () => {
  const words = fc.string({ unit: "binary", maxLength: 600 });
  const property = fc.property(fc.integer({ min: 400, max: 599 }), words, fc.string(), (status, message, after) => {
    const before = Date.now();
    const { text, until } = read(refusal(status, `sk-planted ${message}`, after));
    expect(text).not.toMatch(/sk-planted|[^\P{Cc}\n]/u);
    expect(text.length).toBeLessThan(450);
    expect(until ?? before).toBeGreaterThanOrEqual(before);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
