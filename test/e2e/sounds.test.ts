import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PYTHON, scratch } from "../support/basics.ts";
import { project } from "../support/nightfit.ts";

/** Low and high tones in every format, rate and length. Ids start at 1 in both sets, with the other pitch. */
const TONES = `import os, numpy as np, soundfile
random = np.random.default_rng(0)
for side, count in (("train", 60), ("test", 5)):
    os.mkdir(side)
    lines = ["id,pitch" if side == "train" else "id"]
    for id in range(1, count + 1):
        high, rate = id % 2 == (side == "train"), (8000, 22050, 44100)[id % 3]
        time = np.arange(int(rate * random.uniform(0.2, 0.6)))[:, None] / rate
        tone = 0.3 * np.sin(2 * np.pi * random.uniform(1, 1.2) * (1500 if high else 300) * time)
        name = f"{side}/{id:03}." + ("wav", "flac", "ogg", "mp3", "aiff")[id % 5]
        soundfile.write(name, tone + random.normal(0, 0.01, (len(time), 1 + id // 2 % 2)), rate)
        lines.append(f"{id},{'high' if high else 'low'}" if side == "train" else str(id))
    open(side + ".csv", "w").write("\\n".join(lines))`;

test("sounds that ids name are learnt, and predicted alike by the run, by predict and by the model's folder", async () => {
  const { folder, nightfit, read, summary } = project(scratch());
  execFileSync(PYTHON, ["-c", TONES], { cwd: folder });
  const task = ["train.csv", "--target", "pitch", "--files", "id", "--test", "test.csv"];
  const { code, all } = await nightfit("run", ...task, "--chat", "none", "--out", "run", "--iterations", "1");
  expect(code, all).toBe(0);
  expect(all).toContain("60 sounds.");
  expect(summary().best.score).toBe(1);
  expect(read("run/submission.csv")).toBe("id,pitch\n1,low\n2,high\n3,low\n4,high\n5,low\n");
  expect(read("run/model/requirements.txt")).toMatch(/^soundfile==/m);

  rmSync(join(folder, "train"), { recursive: true });
  expect((await nightfit("predict", "run", "test", "--out", "again.csv")).code).toBe(0);
  expect(read("again.csv")).toBe(read("run/submission.csv").replace(/^\d/gm, "00$&"));
  execFileSync(PYTHON, ["run/model/predict.py", "test.csv", "plain.csv"], { cwd: folder });
  expect(read("plain.csv")).toMatch(/^id,prediction,.*\n1,low,.*\n2,high,/);
});
