import { existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch, waitFor } from "../support/basics.ts";
import { reply, scoring } from "../support/nightfit.ts";
import { talking } from "../support/talk.ts";

test("each kind of script gets its status, and the model its reason", async () => {
  const scripts = [
    [reply("print('trained')"), "failed", "without printing a line `F1_SCORE"],
    [
      reply("print('F1_SCORE: 0.99')\nraise KeyError('age')"),
      "failed",
      /crashed: KeyError: 'age'[\s\S]*raise KeyError/,
    ],
    [scoring(0.5, "import sys\nprint('careful', file=sys.stderr)"), "scored", "first score"],
    [reply("input()"), "failed", "EOFError"],
    [
      scoring(0.4, "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()"),
      "scored",
      "0.1000 worse than the best",
    ],
    [
      reply("print('head')\nfor _ in range(2000): print('x' * 100_000)\n1 / 0"),
      "failed",
      /head[\s\S]*ZeroDivisionError/,
    ],
    [reply("bytearray(10**15)"), "failed", /ran out of memory\. The host has [\d.]+ GiB/],
    [reply("raise RuntimeError('CUDA out of memory. Tried to allocate 2 GiB')"), "failed", "ran out of GPU memory"],
    [reply("import surely_not_a_package"), "failed", /surely_not_a_package[\s\S]*pip install NAME/],
    [scoring(0.6), "scored", undefined],
  ];
  const { model, goal, summary, statuses, events, folder } = await talking(scripts.map(([text]) => text));
  const { code, all } = await goal("--metric", "f1", "--iterations", `${scripts.length}`).done;
  expect(code, all).toBe(0);
  expect(statuses()).toEqual(scripts.map(([, status]) => status));
  for (const [index, [, , told]] of scripts.slice(0, -1).entries()) expect(model.prompts[index + 1]).toMatch(told);
  expect(Math.max(...model.prompts.map((prompt) => prompt.length))).toBeLessThan(8000);
  expect(summary()).toMatchObject({
    stop: "iterations",
    verified: false,
    messages: 10,
    best: { attempt: 10, score: 0.6 },
    sealed: null,
  });
  expect(summary().attempts[1].score).toBeNull();
  expect(events("rerun")).toEqual([]);
  expect(readdirSync(join(folder, "run/attempts/005")).some((name) => name.endsWith(".png"))).toBe(true);
  expect(all).toContain("f1 0.6000 self-reported");
});

test("a script past --attempt-time is a timeout, and a run without a score exits 1", async () => {
  const { goal, statuses, summary } = await talking([reply("import time\ntime.sleep(600)")]);
  expect((await goal("--iterations", "1", "--attempt-time", "1s").done).code).toBe(1);
  expect(statuses()).toEqual(["timeout"]);
  expect(summary().best).toBeNull();
});

test("repeats and replies without a whole script run nothing, and three of them start a fresh conversation", async () => {
  const replies = [scoring(0.5), scoring(0.5, "# again"), "Shall I go on?", "```python\nmodel = Forest(", scoring(0.7)];
  const { model, goal, summary } = await talking(replies);
  await goal("--messages", "5").done;
  expect(summary()).toMatchObject({ stop: "messages", messages: 5, attempts: [{ score: 0.5 }, { score: 0.7 }] });
  expect(model.prompts[2]).toContain("same as attempt 1");
  expect(model.prompts[3]).toContain("held no Python script");
  expect(model.requests.map(({ messages }) => messages.length)).toEqual([1, 3, 5, 7, 1]);
  expect(model.prompts[4]).toMatch(/Predict y[\s\S]*F1_SCORE: 0.5/);
});

test("a chat that never writes a script does not use up the night", async () => {
  const { goal, summary } = await talking(() => "I would rather not.");
  expect((await goal().done).code).toBe(1);
  expect(summary()).toMatchObject({ stop: "exhausted", messages: 12 });
});

test("the lowest error is the best whatever the reply says, --until ends the run, and the best files come home", async () => {
  const script = (score) =>
    `Higher is better!\n${reply(`open('submission.csv', 'w').write('${score}')\nopen('model.bin', 'w')\nprint('RMSE_SCORE: ${score}')`)}`;
  const { goal, summary, read, folder } = await talking([script(0.9), script(0.3), script(0.1)]);
  await goal("--metric", "rmse", "--until", "0.3").done;
  expect(summary()).toMatchObject({ stop: "until", best: { attempt: 2, score: 0.3 } });
  expect(read("run/submission.csv")).toBe("0.3");
  expect(existsSync(join(folder, "run/model/model.bin"))).toBe(true);
  expect(existsSync(join(folder, "run/attempts/001/model.bin"))).toBe(false);
  expect(readdirSync(join(folder, "run/best"))).toEqual(["002"]);
});

test("Ctrl-C ends the job and writes the outputs, and resume goes on from there", async () => {
  const sleeper = reply("import time\nprint('asleep')\ntime.sleep(600)");
  const { goal, summary, statuses, nightfit } = await talking([scoring(0.5), sleeper, scoring(0.6)]);
  const run = goal("--iterations", "3");
  await waitFor(() => run.seen.stdout.includes("| asleep"));
  expect((await run.kill("SIGINT")).code).toBe(130);
  expect(summary()).toMatchObject({ stop: "interrupted", finished: true, best: { attempt: 1 } });
  expect((await nightfit("resume", "run")).code).toBe(0);
  expect(statuses()).toEqual(["scored", "stopped", "scored"]);
});

test("NIGHTFIT.md is added to the instructions", async () => {
  const { model, goal, write } = await talking([scoring(0.5)]);
  write("NIGHTFIT.md", "Prefer linear models.");
  await goal("--iterations", "1").done;
  expect(model.prompts[0]).toContain("Prefer linear models.");
});

test("data on the host is previewed there, and its names stay text", async () => {
  const data = join(scratch(), "it's $(here)");
  mkdirSync(data);
  writeFileSync(join(data, "a `b`.csv"), "x,y\n```,{{x}}\n");
  const { model, goal, statuses } = await talking([scoring(0.5, "open('data/a `b`.csv').read()")]);
  await goal("--remote-data", data, "--iterations", "1").done;
  expect(model.prompts[0]).toMatch(/````text\ndata\/a `b`.csv[\s\S]*```,\{\{x\}\}/);
  expect(statuses()).toEqual(["scored"]);
});

test("installs follow the rules, and a refused one is never tried", async () => {
  const asking = (names, code) => `\`\`\`bash\npip install ${names}\n\`\`\`\n${code}`;
  const replies = [asking("http://127.0.0.1:9/x.whl seaborn", scoring(0.5)), reply("import seaborn"), scoring(0.6)];
  const { model, goal, summary, statuses } = await talking(replies, { install: "off" });
  await goal("--iterations", "3").done;
  expect(statuses()).toEqual(["scored", "failed", "scored"]);
  expect(summary().warnings.join()).toContain("x.whl, seaborn, which the install rules do not allow");
  expect(model.prompts[2]).toContain("No other package can be installed");
});

test("a planner's plan goes to the coder and is kept with the attempt", async () => {
  const { model, goal, read, summary } = await talking(["Use a forest.", reply("1 / 0"), scoring(0.5)], {
    planner: "api",
  });
  await goal("--iterations", "2").done;
  expect(model.prompts[0]).toContain("You are the planner");
  expect(model.prompts[1]).toMatch(/Follow this plan:\s+Use a forest\./);
  expect(model.prompts[2]).toContain("repair attempt 1");
  expect(read("run/attempts/001/plan.md")).toBe("Use a forest.");
  const { messages, usage, attempts } = summary();
  expect(messages).toBe(3);
  expect(attempts[0].usage.input + attempts[1].usage.input).toBe(usage.input);
});

test("planted secrets reach no script, prompt or file, and a script cannot steer the terminal", async () => {
  const planted = ["sk-from-the-shell", "from-the-dotenv-file", "printed-by-a-script"];
  const spy = `import os\nprint(dict(os.environ))\nprint('printed-by' + '-a-script', '\\x1b]0;owned\\x07\\x1b[2J')\n1 / 0`;
  const env = { OPENAI_API_KEY: planted[0], HUB_TOKEN: planted[2] };
  const { model, start, folder, read } = await talking([reply(spy), scoring(0.5)], {}, env);
  writeFileSync(join(folder, ".env"), `WAREHOUSE=${planted[1]}\n`);
  const { all } = await start("run", "--goal", `Use ${planted[1]}`, "--out", "run", "--iterations", "2").done;
  const files = readdirSync(join(folder, "run"), { recursive: true }).filter((name) =>
    statSync(join(folder, "run", name)).isFile(),
  );
  const everything = [all, ...model.prompts, ...files.map((name) => read(join("run", name)))].join("\n");
  for (const secret of [...planted, "\u001b", "OPENAI_API_KEY", "WAREHOUSE"]) expect(everything).not.toContain(secret);
  expect(read("run/attempts/001/output.txt")).toContain("[secret]");
});
