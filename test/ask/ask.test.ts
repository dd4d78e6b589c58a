import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { PYTHON, ROOT, scratch, waitFor } from "../support/basics.ts";
import { startModel } from "../support/model.ts";
import { apiChat } from "../support/nightfit.ts";
import { startSshd } from "../support/sshd.ts";
import { asking, cell, rerun, toolOutputs } from "./support.ts";

const CHART = `import matplotlib.pyplot as plt
plt.style.use("default")
plt.bar(["良性", "悪性"], [1, total])
plt.title("診断の結果")
plt.show()
from matplotlib import font_manager as fm
print(fm.fontManager.findfont("IPAexGothic", fallback_to_default=False))`;

test("a question in Japanese: a plan, cells that keep their state, an error, a chart, and a notebook that reruns", async () => {
  const planner = await startModel(["1. 表を読む 2. 図を描く"]);
  onTestFinished(() => planner.stop());
  const { ask, model, write, read, folder, notebook } = await asking(
    (_, number) => {
      written.push(existsSync(join(folder, "run/notebook.ipynb")) && toolOutputs(notebook()).length);
      return script[number - 1];
    },
    { chats: { thinker: apiChat(planner) } },
  );
  const written = [];
  const script = [
    cell(`total = sum(int(open(p).read().split()[1]) for p in ["data/a.csv", "/mnt/data/b.csv"])\ntotal`),
    cell("totl"),
    "```python\nprint('half a cell'",
    cell(`${CHART}\nopen("結果.csv", "w").write(str(total))\nopen("/mnt/data/more.txt", "w").write("kept")`),
    "<think>Easy.</think>\n合計は 42 です。",
  ];
  write("a.csv", "n\n40\n");
  write("b.csv", "n\n2\n");
  write("NIGHTFIT.md", "Round to whole numbers.");
  mkdirSync(join(folder, "xdg/nightfit"), { recursive: true });
  write("xdg/nightfit/NIGHTFIT.md", "Be brief.");

  const { code, stdout, stderr } = await ask("合計は？", "--data", "a.csv", "--data", "b.csv", "--planner", "thinker")
    .done;
  expect({ code, stdout }, stderr).toEqual({ code: 0, stdout: "合計は 42 です。\n" });
  expect(planner.prompts).toEqual([expect.stringMatching(/data\/a\.csv[\s\S]*合計は？[\s\S]*no code/)]);
  expect(model.prompts[0]).toMatch(/data\/b\.csv[\s\S]*Be brief\.\s+Round to whole[\s\S]*合計は？[\s\S]*図を描く/);
  expect(model.prompts[1]).toMatch(/Step 1 gave:\s+```text\n42\n/);
  expect(model.prompts[2]).toMatch(/Step 2 failed[\s\S]*NameError/);
  expect(model.prompts[3]).toContain("nothing was run");
  expect(model.prompts[4]).toContain("matplotlib_fontja");
  expect(model.prompts[4]).not.toContain("Glyph");
  expect(written).toEqual([0, 1, 2, 2, expect.any(Number)]);

  const png = readFileSync(join(folder, "run/charts/003-1.png"));
  expect(png.subarray(1, 4).toString()).toBe("PNG");
  expect(model.requests[4].messages.at(-1).content[0].image_url.url).toContain(png.toString("base64"));
  expect([read("run/files/結果.csv"), read("run/files/data/more.txt")]).toEqual(["42", "kept"]);
  expect(JSON.parse(read("run/messages.json")).at(-1)).toMatchObject({
    role: "assistant",
    content: "合計は 42 です。",
  });

  rmSync(join(folder, "run/files/結果.csv"));
  const again = toolOutputs(await rerun(join(folder, "run")));
  expect(again.some(({ data }) => data?.["image/png"])).toBe(true);
  expect(JSON.stringify(again)).not.toContain("Glyph");
  expect(read("run/files/結果.csv")).toBe("42");
});

test("a slow cell is interrupted, and a hung or dead kernel is restarted with word of what it lost", async () => {
  const { ask, model, notebook } = await asking([
    `${cell("import time\nkept = 7")}\n${cell("time.sleep(600)")}\n${cell("print('too late')")}`,
    cell("import signal\nprint(kept * 6, flush=True)\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\ntime.sleep(600)"),
    cell("import os\nprint('kept' in dir())"),
    cell("os._exit(3)"),
    "Done.",
  ]);
  const { code, stderr } = await ask("Go", "--attempt-time", "2s").done;
  expect(code, stderr).toBe(0);
  expect(model.prompts[1]).toMatch(/Step 2 hit the time limit[\s\S]*Step 3 was not run/);
  expect(model.prompts[1]).not.toContain("restarted");
  expect(model.prompts[2]).toMatch(/42[\s\S]*kernel hung and was restarted.*kept/);
  expect(model.prompts[3]).toContain("False");
  expect(model.prompts[4]).toContain("kernel died");
  const cells = notebook().cells.filter(({ cell_type }) => cell_type === "code");
  expect(cells.map(({ source }) => source).join()).not.toMatch(/sleep\(600|_exit/);
});

test("over SSH: !pip install, the install rules, a flood, a saved chart, and a workspace that the next conversation finds", async () => {
  const sshd = await startSshd(scratch());
  onTestFinished(() => sshd.stop());
  const { ask, start, model, read, write } = await asking(
    [
      cell("!pip install left-pad\nprint('ran')"),
      cell(
        `!pip install -q tabulate\nimport tabulate\nopen("note.txt", "w").write(tabulate.__name__)\nfor n in range(200_000): print(n)`,
      ),
      cell("import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.savefig('line.png')\nplt.close()"),
      "Saved.",
      cell("print(open('note.txt').read(), open('data/a.csv').read())"),
      "Found.",
    ],
    { host: "pod", hosts: { pod: sshd.config }, install: ["tabulate"] },
  );
  write("a.csv", "first input");
  const first = await ask("Save a note", "--workspace", "kept", "--data", "a.csv").done;
  expect(first.code, first.stderr).toBe(0);
  expect(model.prompts[1]).toContain("do not allow left-pad");
  expect(model.prompts[2]).toMatch(/Installed tabulate\n0\n[\s\S]*199999/);
  expect(model.prompts[2].length).toBeLessThan(7000);
  expect(read("kept/note.txt")).toBe("tabulate");
  expect(read("run/charts/003-1.png")).toBe(read("kept/line.png"));

  expect((await start("ask", "Read it", "--workspace", "kept").done).stdout).toBe("Found.\n");
  expect(model.prompts[4]).toContain("note.txt");
  expect(model.prompts[5]).toContain("tabulate first input");
});

test("a wiped host is set up again with the saved files, and the model hears only that its variables are gone", async () => {
  const script = [
    cell("kept = 7\nopen('note.txt', 'w').write('saved')"),
    cell("kept"),
    cell("open('note.txt').read()"),
    "Done.",
  ];
  const workdir = scratch();
  const { ask, model } = await asking(
    (_, number) => {
      if (number === 2) rmSync(join(workdir, "runs"), { recursive: true });
      return script[number - 1];
    },
    { hosts: { local: { kind: "local", workdir } } },
  );
  const { code, stderr } = await ask("Go").done;
  expect(code, stderr).toBe(0);
  expect(model.prompts[2]).toMatch(/Step 2 was not run[\s\S]*kernel was restarted.*kept/);
  expect(model.prompts[2]).not.toContain(workdir);
  expect(model.prompts[3]).toContain("'saved'");
});

test("Ctrl-C ends a single question with 130, and the time budget with 1, each with the cell's output kept", async () => {
  const { ask, nightfit, model, events } = await asking(() =>
    cell("import time\nprint('working', flush=True)\ntime.sleep(600)"),
  );
  const first = ask("Wait");
  await waitFor(() => first.seen.stderr.includes("| working"));
  expect((await first.kill("SIGINT")).code).toBe(130);
  expect(events("ended")[0].result).toMatchObject({ status: "interrupted", outputs: [{ text: "working\n" }, {}] });

  expect(await nightfit("resume", "run", "--time", "2s")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("--time"),
  });
  expect(model.prompts.length).toBeLessThanOrEqual(2);
});

test("after a kill, resume adopts the running cell and its kernel; at the step limit it stops, and can go on", async () => {
  const { ask, nightfit, model, events } = await asking(
    [
      cell("runs = 0"),
      cell("import time\nruns += 1\nprint('working', flush=True)\ntime.sleep(3)"),
      cell("print('runs', runs)"),
      cell("print('one too many')"),
      "Once.",
    ],
    { steps: 3 },
  );
  const first = ask("Count");
  await waitFor(() => first.seen.stderr.includes("| working"));
  await first.kill();
  const second = await nightfit("resume", "run");
  expect(second, second.stderr).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("--steps") });
  expect(model.prompts[3]).toMatch(/runs 1[\s\S]*final answer now/);
  expect(events("ended")).toHaveLength(3);

  expect(await nightfit("resume", "run")).toMatchObject({ code: 0, stdout: "Once.\n" });
  expect(model.prompts[4]).toMatch(/Step 4 was not run[\s\S]*variables and imports are lost \(runs, time\)/);
});

test("in a terminal, Ctrl-C interrupts a cell and keeps the kernel, the up arrow recalls, and resume reopens", async () => {
  const { model, folder, env, events } = await asking([
    cell("import time\nkept = 7\nprint('sle' + 'eping', flush=True)\ntime.sleep(600)"),
    cell("kept * 6"),
    "It is 42.",
    "Still 42.",
  ]);
  function terminal(...args) {
    const pty = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    const child = spawn(
      PYTHON,
      [
        "-c",
        pty,
        "sh",
        "-c",
        'stty cols 100 rows 30; exec "$@"',
        "sh",
        process.execPath,
        join(ROOT, "dist/cli/main.js"),
        ...args,
      ],
      {
        cwd: folder,
        env: { ...env, TERM: "xterm" },
      },
    );
    onTestFinished(() => child.kill());
    let screen = "";
    child.stdout.on("data", (text) => {
      screen += text;
    });
    const exited = once(child, "exit");
    async function after(text, keys) {
      await waitFor(() => text.test(screen), text);
      screen = "";
      child.stdin.write(keys);
    }
    return { after, exited };
  }
  const first = terminal("ask", "--out", "run");
  await first.after(/> /, "Wait\r");
  await first.after(/sleeping/, "\x03");
  await first.after(/interrupted[\s\S]*> /, "Multiply\r");
  await first.after(/It is 42\.[\s\S]*> /, "\x04");
  expect(await first.exited).toEqual([0, null]);
  expect(model.prompts[1]).toMatch(/Step 1 was interrupted[\s\S]*Multiply/);
  expect(model.prompts[2]).toContain("42");

  const second = terminal("resume", "run");
  await second.after(/> /, "\x1b[A\r");
  await second.after(/Still 42\.[\s\S]*> /, "exit\r");
  expect(await second.exited).toEqual([0, null]);
  expect(events("question").map(({ text }) => text)).toEqual(["Wait", "Multiply", "Multiply"]);
  expect(model.requests[3].messages).toHaveLength(7);
});

test("a limited chat gives way to the next, which hears of the work but not of the limit; a paid host is stopped", async () => {
  const spare = await startModel(["From the spare."]);
  onTestFinished(() => spare.stop());
  const sshd = await startSshd(scratch());
  onTestFinished(() => sshd.stop());
  const { ask } = await asking([cell("print(6 * 7)"), { status: 429, headers: { "retry-after": "3600" } }], {
    chat: ["api", "spare"],
    chats: { spare: apiChat(spare) },
    host: "pod",
    hosts: { pod: { ...sshd.config, stop: `kill $(cat ${sshd.pidFile})` } },
  });
  const { code, stdout, stderr } = await ask("Multiply").done;
  expect({ code, stdout }, stderr).toEqual({ code: 0, stdout: "From the spare.\n" });
  expect(spare.prompts[0]).toMatch(/Multiply[\s\S]*print\(6 \* 7\)[\s\S]*42/);
  expect(spare.prompts[0]).not.toMatch(/429|asks to wait/);
  expect(stderr).toContain("The host pod is stopped.");
});

test("mistakes exit 2 before any message", async () => {
  const { ask, model } = await asking([]);
  const cases = [
    [["--data", "missing.csv"], "missing.csv"],
    [["--workspace", "."], "folder of their own"],
    [["--steps", "0"], "--steps"],
    [["--chat", "none"], "needs a chat"],
    [["--spend", "1"], "price"],
  ];
  for (const [flags, said] of cases) {
    expect(await ask("Why?", ...flags).done).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining(said),
    });
  }
  expect(model.prompts).toEqual([]);
});
