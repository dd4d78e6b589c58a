import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { withoutCells } from "../../../src/data/table/without-cells.ts";
import { PYTHON } from "../../support/basics.ts";
import { file } from "./support.ts";

function outputOf(script) {
  const { stdout, stderr } = spawnSync(PYTHON, [file(script, "script.py"), "Alice Smith"], { encoding: "utf8" });
  return withoutCells(stdout + stderr);
}

test("keeps a real traceback's frames, code and type, and nothing printed", () => {
  const shown = outputOf("import sys\ncell = sys.argv[1]\nprint(cell)\nprint('Alice: 3')\nfloat(cell)\n");
  expect(shown).toMatch(/^\[output withheld\]\nTraceback/);
  expect(shown).toMatch(/script.py", line 5, in <module>\n {4}float\(cell\)/);
  expect(shown).toMatch(/ValueError: could not convert string to float: …$/);
  expect(shown).not.toContain("Alice");
});

test("masks chained errors and messages of several lines", () => {
  const shown = outputOf(
    "import sys\nc = sys.argv[1]\ntry:\n    {}[c]\nexcept KeyError:\n    raise ValueError(f'bad {c} 42\\n{c[:5]}\\n    {c}')\n",
  );
  expect(shown).toContain("KeyError: …\nDuring handling");
  expect(shown).not.toMatch(/Alice|Smith|bad … 42\n/);
});

test("keeps a message that is about code alone", () => {
  expect(outputOf("import absent_package")).toContain("No module named 'absent_package'");
  expect(outputOf("import os\nos.nope")).toContain("module 'os' has no attribute 'nope'");
  expect(outputOf("def f(:\n")).toMatch(/def f\(:\n +\^\nSyntaxError: invalid syntax/);
});

test("no cell survives, wherever it is printed or raised", () => {
  const around = fc.string({ unit: fc.constantFrom("'", '"', " ", "\n", "[", ":", "value", "Error", "    ") });
  fc.assert(
    fc.property(around, around, fc.constantFrom("Zq9", "73.25", "秘密"), (before, after, secret) => {
      const cell = before + secret + after;
      const text = `${cell}\nTraceback (most recent call last):\n  File "a.py", line 1, in f\n    g()\nValueError: ${cell}\n${cell}`;
      expect(withoutCells(text)).not.toContain(secret);
    }),
    { seed: 1, numRuns: 500 },
  );
});
