import fc from "fast-check";
import { expect, test } from "vitest";
import { readReply } from "../../src/ask/reply.ts";

const read = (text, more) => readReply({ text, ...more });
const codes = (text) => read(text).actions.map(({ code }) => code);

test("a reply without a Python block is the answer, whatever other blocks it has", () => {
  for (const text of ["It is 4.", "Scores:\n```\nx = 0.8\n```", 'See:\n```json\n{"tool": "hammer"}']) {
    expect(read(text)).toEqual({ kind: "answer" });
  }
});

test("each Python block is a cell, and an open one counts only with its end line", () => {
  expect(codes("First\n```python\na = 1\n```\nthen\n```py\na\n# end")).toEqual(["a = 1", "a"]);
  expect(codes("```\nprint(1)\n# end")).toEqual(["print(1)"]);
  expect(codes("```bash\npip install shap\n```\n```python\nimport shap\n```")).toEqual([
    '!pip install "shap"\nimport shap',
  ]);
});

test("what is empty, or was cut off, runs nothing and answers nothing", () => {
  const calls = [{ id: "a", name: "run_python", input: '{"code": "1"}' }];
  const cut = [
    read(" "),
    read("It is", { cut: true }),
    read("", { calls, cut: true }),
    read('```json\n{"tool": "a__b", "argu'),
  ];
  expect(cut).toEqual(cut.map(() => ({ kind: "cut" })));
});

test("code that is both shown and called runs once", () => {
  const calls = [{ id: "a", name: "run_python", input: '{"code": "1"}' }];
  expect(read("```python\n1\n```", { calls }).actions).toEqual([{ kind: "cell", call: "a", code: "1" }]);
});

test("wherever a reply breaks off, only the whole cell can run", () => {
  const lines = fc.array(fc.stringMatching(/^[a-z][a-z =(),1#]{0,20}$/), { minLength: 1 });
  const property = fc.property(lines, fc.nat(), (lines, at) => {
    const text = `Now:\n\n\`\`\`python\n${lines.join("\n")}\n# end\n\`\`\``;
    const ran = read(text.slice(0, at % (text.length + 1))).actions ?? [];
    return ran.every(({ code }) => code === lines.join("\n"));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
