import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Output } from "../../src/search/output.ts";
import { redactor } from "../../src/secrets.ts";
import { scratch } from "../support/basics.ts";

function through(text, size) {
  const file = join(scratch(), "output.txt");
  const shown = [];
  const output = new Output(file, redactor(["sk-planted-1"]), (line) => shown.push(line));
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += size) output.write(bytes.subarray(at, at + size));
  return { kept: output.close(), file: readFileSync(file, "utf8"), shown };
}

test("however the bytes are cut, the text is the same, with no secret and no control character", () => {
  const piece = fc.constantFrom(
    "a",
    "年",
    "\n",
    "\r\n",
    "\r",
    "sk-planted-1",
    "\u001b[2J",
    "\u001b]0;x\u0007",
    "\u009b",
    "\b",
  );
  const property = fc.property(fc.array(piece), fc.integer({ min: 1, max: 7 }), (pieces, size) => {
    const { file, shown } = through(pieces.join(""), size);
    expect(file).toBe(through(pieces.join(""), 1000).file);
    expect(file + shown.join("")).not.toMatch(/sk-planted-1|(?!\n)\p{Cc}/u);
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});

test("a progress bar's frames are shown, and only the last is kept", () => {
  expect(through("10%\r50%\r100%\r\ndone", 3)).toMatchObject({
    file: "100%\ndone\n",
    shown: ["10%", "50%", "100%", "done"],
  });
});

test("a secret is masked anywhere in a line that never ends", () => {
  expect(through("x sk-planted-1".repeat(20_000), 4099).file).not.toContain("planted");
});

test("of a flood, only the head and the tail stay in memory", () => {
  const { kept } = through(`first\n${`${"x".repeat(99)}\n`.repeat(80_000)}last\n`, 65_536);
  expect(kept).toMatch(/^first\n[\s\S]*\[…\][\s\S]*last\n$/);
  expect(kept.length).toBeLessThan(3.2 * 2 ** 20);
});
