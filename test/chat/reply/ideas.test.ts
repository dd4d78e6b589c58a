import fc from "fast-check";
import { expect, test } from "vitest";
import { readQuestion, readScripts } from "../../../src/chat/reply/ideas.ts";
import cases from "../../cases/replies.json" with { type: "json" };

const blocks = (...codes) => codes.map((code) => `\`\`\`python\n${code}\n\`\`\`\n`).join("Then:\n");
const titled = (name, code, title = "idea") => `# ${title}: ${name}\n${code}\n# end`;
const FIT = "def fit(X, y):\n    return 1";
const PREDICT = "def predict(model, X):\n    return X.a";
const MODULE = `${FIT}\n${PREDICT}`;
const features = (value) => `def features(X):\n    return X.assign(new=${value})`;
const forms = (reply, cut?) => readScripts(reply, cut).scripts.map(({ form, idea }) => `${form} ${idea}`);
const codes = (reply) => readScripts(reply).scripts.map(({ script }) => script.trimEnd());

test.each(cases)("as one script: $name", ({ reply, script, install }) => {
  const found = readScripts(reply).scripts.map((one) => [one.script.replace(/^\s*\n/gm, ""), one.install]);
  expect(found).toEqual(script === null ? [] : [[script, install]]);
});

const FIVE = [
  titled("a", features(1)),
  titled("b", MODULE),
  titled("c", "print(X.shape)", "look"),
  titled("d", "from nightfit_lib.attempt_3 import *\ndef space(trial):\n    return {}"),
  titled("e", "def look(X):\n    print(X)"),
];

test("each form is told from the others, in blocks of their own or all in one", () => {
  for (const reply of [blocks(...FIVE), blocks(FIVE.join("\n\n"))]) {
    expect(forms(reply)).toEqual(["features a", "module b", "look c", "module d", "look e"]);
    expect([codes(reply), readScripts(reply).unread]).toEqual([FIVE, []]);
  }
});

test("ideas need neither a title nor a last line", () => {
  expect(codes(blocks(features(1), features(2), MODULE, MODULE))).toEqual([features(1), features(2), MODULE, MODULE]);
});

test.each([
  [["import numpy as np", "def fit(X, y):\n    return np.mean(y)", PREDICT]],
  [[features(1), `def fit(X, y):\n    return features(X)\n${PREDICT}`]],
  [["# idea: steps\nimport os", features(1), FIT, `${PREDICT}\n# end`]],
  [[titled("tunable", MODULE), "def space(trial):\n    return {}"]],
  [[`def fit(X, y):\n    return helper(X)\n${PREDICT}`, "def helper(X):\n    return X"]],
])("a module in steps is one idea: %#", (steps) => {
  expect(readScripts(blocks(...steps))).toMatchObject({
    scripts: [{ form: "module", script: `${steps.join("\n")}\n` }],
    unread: [],
  });
});

test("a comment that looks like a title does not split a module", () => {
  const code = `import os\n# idea: one\n${FIT}\n# idea: keep it simple\n${PREDICT}`;
  expect(codes(blocks(code))).toEqual([code]);
});

test("a block of helpers goes with each idea that uses it, and with no other", () => {
  const helpers = "import numpy as np\nK = 3";
  const ideas = [titled("a", features("np.log(X.a)")), titled("b", features("K")), titled("c", features("X.K"))];
  expect(codes(blocks(helpers, ...ideas))).toEqual([`${helpers}\n${ideas[0]}`, `${helpers}\n${ideas[1]}`, ideas[2]]);
  expect(readScripts(blocks(helpers, ...ideas)).unread).toEqual([]);
});

test("an idea gets from an earlier one only what leads to the names that it lacks", () => {
  const needed =
    'import re\nRANKS = {\n"a": 1,\n}\nRANKS["b"] = 2\ndef rank(s):\n    """Of\nfit"""\n    return RANKS[re.sub("x", "", s)]';
  const second = titled("b", features("X.a.map(rank)"));
  const reply = blocks(titled("a", `import os\n${needed}\n${MODULE}`), second);
  expect([forms(reply), codes(reply)[1]]).toEqual([["module a", "features b"], `${needed}\n${second}`]);
});

test("an idea gets nothing of a look that needs the look's data", () => {
  const look = titled("errors", "import re\nK = 2\ndef rank(s): return K * s\ne = X[y > 0]\nd = e.a", "look");
  const idea = titled("a", features("rank(d)"));
  expect(codes(blocks(look, idea))[1]).toBe(`K = 2\ndef rank(s): return K * s\n${idea}`);
});

test("a name that is set after a semicolon is not lacking", () => {
  const terse = titled("b", "a = 1; K = 2\ndef features(X):\n    b = 1; d = 2; return X.assign(new=K * d)");
  expect(codes(blocks(titled("a", `K = 3\nd = 4\n${MODULE}`), terse))[1]).toBe(terse);
});

test("what is not run is named", () => {
  const reply = `${blocks(titled("a", MODULE), "print(fit(1, 2))", titled("b", `${FIT}\n# ... rest unchanged`))}\`\`\`diff\n- x\n\`\`\``;
  expect(forms(reply)).toEqual(["module a"]);
  expect(readScripts(reply).unread).toEqual([
    { idea: "print(fit(1, 2))", why: "loose" },
    { idea: "b", why: "fragment" },
    { idea: "- x", why: "loose" },
  ]);
});

test("a package goes with the ideas that import it, or with all where none does", () => {
  const reply = `\`\`\`bash\npip install umap-learn>=0.5 odd\n\`\`\`\n${blocks(`import umap\n${MODULE}`, features(1))}`;
  expect(readScripts(reply).scripts.map(({ install }) => install)).toEqual([["umap-learn>=0.5", "odd"], ["odd"]]);
});

test("wherever a reply is cut, exactly the ideas that had ended are run, and the cut is named", () => {
  const property = fc.property(fc.shuffledSubarray(FIVE, { minLength: 1 }), fc.nat(), (ideas, at) => {
    const reply = blocks(...ideas);
    const text = reply.slice(0, at % reply.length);
    const { scripts, unread } = readScripts(text, true);
    // A closing fence that was cut stays in the code.
    fc.pre(!/\n``?$/.test(text));
    expect(scripts.map(({ script }) => script.trimEnd())).toEqual(ideas.filter((idea) => text.includes(idea)));
    if (scripts.length < ideas.length) expect(unread.at(-1).why).toBe("cut");
  });
  fc.assert(property, { seed: 3, numRuns: 600 });
});

test("only a question that is put to the user is one", () => {
  expect(readQuestion("Question: does age matter? Let me look.")).toBeUndefined();
  expect(readQuestion("<think>Question for the user: no</think>Fine.")).toBeUndefined();
  const reply = `**Question for the user:** Is "paid"\nknown then?\n${blocks(MODULE)}- Question for the user: And tips?`;
  expect(readQuestion(reply)).toBe('Is "paid" known then? And tips?');
});
