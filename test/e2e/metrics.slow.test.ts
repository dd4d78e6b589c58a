import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { csv, noise } from "../data/table/support.ts";
import { scratch } from "../support/basics.ts";
import { project } from "../support/nightfit.ts";
import { PYTHON } from "../support/plain.ts";

const RUN = ["run", "train.csv", "--target", "y", "--test", "test.csv", "--chat", "none", "--out", "run"];

function withRows(label) {
  const user = project(scratch());
  user.write(
    "train.csv",
    csv("id,x,big,y", 600, (i) => [i, noise(i), i % 4 === 0, label(noise(i), noise(i + 600))]),
  );
  user.write("test.csv", "id,x,big\n1000,0.02,false\n1001,0.98,true\n");
  const column = (path, index) =>
    user
      .read(path)
      .trim()
      .split("\n")
      .slice(1)
      .map((line) => line.split(",").at(index));
  const standalone = (index) => {
    execFileSync(PYTHON, ["run/model/predict.py", "test.csv", "alone.csv"], { cwd: user.folder });
    return column("alone.csv", index);
  };
  return { ...user, submitted: () => column("run/submission.csv", -1), standalone };
}

test("a night under the user's metric aims at its quantile, resumes without the file, and predicts when moved", async () => {
  const user = withRows((x, luck) => (100 * x + 100 * luck).toFixed(2));
  user.write(
    "pinball.py",
    "import numpy as np\nGREATER_IS_BETTER = False\ndef score(y_true, y_pred):\n    return np.maximum(0.9 * (y_true - y_pred), 0.1 * (y_pred - y_true)).mean()\n",
  );
  expect(await user.nightfit(...RUN, "--metric", "pinball.py", "--time", "12s")).toMatchObject({ code: 0 });
  const { metric, sealed } = user.summary();
  expect(metric).toBe("pinball.py");
  // The true 90% quantile costs 4.5, and the median 12.5.
  expect(sealed.score).toBeLessThan(6.5);
  expect(sealed.low).toBeLessThan(sealed.score);
  expect(user.standalone(1).map(Number)).toEqual(user.submitted().map((cell) => expect.closeTo(Number(cell), 6)));
  rmSync(join(user.folder, "pinball.py"));
  expect(await user.nightfit("resume", "run", "--time", "8s")).toMatchObject({ code: 0 });
  user.write("run/table/metric-python.txt", join(user.folder, "another-machine/python"));
  expect(await user.nightfit("predict", "run", "test.csv", "--attempt", "1")).toMatchObject({ code: 0 });
});

test("a night under qwk answers with the outer grades too", async () => {
  const user = withRows((x, luck) => 3 + Math.floor(4 * x + luck));
  expect(await user.nightfit(...RUN, "--metric", "qwk", "--time", "8s")).toMatchObject({ code: 0 });
  expect(user.summary().sealed.score).toBeGreaterThan(0.8);
  expect(user.submitted()).toEqual(["3", "7"]);
  expect(user.standalone(1)).toEqual(["3", "7"]);
});

test("a night under map@2 answers with two classes a row", async () => {
  // At either end about a quarter of the rows are mid, so the second class is no toss-up.
  const user = withRows((x, luck) => ["low", "mid", "high"][Math.floor(1.75 * x + 1.25 * luck)]);
  expect(await user.nightfit(...RUN, "--metric", "map@2", "--time", "8s")).toMatchObject({ code: 0 });
  expect(user.submitted()).toEqual(["low mid", "high mid"]);
  expect(user.standalone(2)).toEqual(user.submitted());
});
