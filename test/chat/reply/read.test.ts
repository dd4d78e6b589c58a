import fc from "fast-check";
import { expect, test } from "vitest";
import { readReply } from "../../../src/chat/reply/read.ts";
import { fenced } from "../../../src/markdown.ts";
import cases from "../../cases/replies.json" with { type: "json" };

const python = (code) => `\`\`\`python\n${code}\n\`\`\`\n`;
const withoutBlanks = (text) => text?.replace(/^\s*\n/gm, "") ?? null;

test.each(cases)("$name", ({ reply, script, install }) => {
  const reading = readReply(reply);
  expect(withoutBlanks(reading.script)).toBe(script);
  expect(reading.install ?? []).toEqual(install);
});

test("an open fence counts only with the last line", () => {
  expect(readReply("```python\nprint(1)\n# end").script).toBe("print(1)\n# end\n");
  expect(readReply("```python\nprint(1)\n# end of loading").kind).toBe("cut");
  expect(readReply(`${python("print('F1_SCORE: 1')")}Better:\n\`\`\`python\nimport`).kind).toBe("cut");
});

test("steps that the chat says were cut off are not joined", () => {
  expect(readReply(`${python("x = 1")}Then we`, true).kind).toBe("cut");
});

test("a last step that leans on earlier ones is joined to them, though it imports and scores", () => {
  const last = "from sklearn.metrics import f1_score\nprint('F1_SCORE:', f1_score(y, y))\n# end";
  expect(readReply(python("y = [0, 1]") + python(last)).script).toBe(`y = [0, 1]\n${last}\n`);
});

test("a usage note after the whole script is not run", () => {
  const whole = "model = 1\nprint('F1_SCORE: 1')\n# end";
  expect(readReply(python(whole) + python("print(model)")).script).toBe(`${whole}\n`);
});

test("a comment that only says what stayed the same is no fragment", () => {
  expect(readReply(python("# same features as before\nprint(1)")).kind).toBe("script");
});

test("pip's options, their values and what follows the command are not packages", () => {
  const line = "pip install -U --index-url http://127.0.0.1/x torch==2.1 -r more.txt 'a[b]>=1' && echo done";
  expect(readReply(`\`\`\`sh\n${line}\n\`\`\`\n${python("print(1)")}`).install).toEqual(["torch==2.1", "a[b]>=1"]);
});

test("the idea is the script's own, or else the first paragraph", () => {
  expect(readReply(`Sure.\n${python("# idea: more trees\nprint(1)")}`).idea).toBe("more trees");
  expect(readReply(`Fewer\ntrees.\n${python("print(1)")}`).idea).toBe("Fewer trees.");
});

const piece = fc.constantFrom(
  "x = 1",
  "\tif a:",
  "    ",
  "年齢",
  "```",
  "~~~",
  "<think>",
  "- ",
  "> ",
  "\\",
  "$x$",
  "\u00a0",
);
const lines = fc.array(fc.array(piece, { maxLength: 4 }).map((parts) => parts.join("")));
const scripts = lines.map((body) => ["import os", ...body, "# end"].join("\n"));

test("any script comes out of its fence exactly", () => {
  const property = fc.property(scripts, (script) => {
    expect(readReply(`Here:\n\n${fenced(script, "python")}\n\nDone.`).script).toBe(`${script}\n`);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("no reply that is cut before the script's last line gives a script", () => {
  const property = fc.property(scripts, fc.nat(), (script, at) => {
    const reply = `Here:\n\n${fenced(script, "python")}`;
    expect(readReply(reply.slice(0, at % (reply.lastIndexOf("# end") + 4))).kind).not.toBe("script");
  });
  fc.assert(property, { seed: 2, numRuns: 500 });
});
