// The loop's own delays, through the built program: [TABLE TARGET] names a table other than the synthetic one.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startModel } from "../../test/support/model.ts";
import { apiChat, project, reply, scoring } from "../../test/support/nightfit.ts";
import { churnTable } from "../../test/support/table.ts";

const [table, target = "churn"] = process.argv.slice(2);
const root = mkdtempSync(join(tmpdir(), "nightfit-bench-"));
const folder = (): string => mkdtempSync(join(root, "part-"));
const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

async function verified(): Promise<void> {
  const model = await startModel(async (_: string, number: number) => {
    await sleep(30_000);
    return reply(`from sklearn.ensemble import RandomForestClassifier
def fit(X, y): return RandomForestClassifier(min_samples_leaf=${number}).fit(X.select_dtypes("number"), y)
def predict(model, X): return model.predict_proba(X.select_dtypes("number"))`);
  });
  const user = project(folder(), { chats: { api: apiChat(model) } });
  user.write("train.csv", table ? readFileSync(resolve(table), "utf8") : churnTable(900));
  const search = (...args: string[]): Promise<unknown> => {
    rmSync(join(user.folder, "run"), { recursive: true, force: true });
    return user.nightfit("run", "train.csv", "--target", target, "--out", "run", ...args);
  };

  const firsts: number[] = [];
  for (let round = 0; round < 4; round++) {
    await search("--iterations", "1");
    firsts.push(user.events("ended")[0].at - user.events("run")[0].at);
  }
  console.log(`Start to the first score, with the environment ready: median ${median(firsts.slice(1))} ms`);

  const start = Date.now();
  await search("--chat", "api", "--time", "2m");
  const span = user.events("finishing")[0].at - user.events("run")[0].at;
  const busy = user
    .summary()
    .attempts.reduce((sum: number, { seconds }: { seconds: number }) => sum + seconds * 1000, 0);
  console.log(
    `The host's busy share, with 30 s a reply: ${((100 * busy) / span).toFixed(1)}% of the search, its start included`,
  );
  console.log(`Wall time against --time 2m: ${((Date.now() - start) / 120_000).toFixed(3)}`);
  model.stop();
}

async function context(): Promise<void> {
  const model = await startModel((_: string, number: number) => scoring((number * 0.37) % 1, "x = 1\n".repeat(500)));
  const user = project(folder(), { chat: "api", chats: { api: apiChat(model) } });
  await user.goal("--iterations", "200").done;
  const sizes = model.requests.map((request: unknown) => JSON.stringify(request).length);
  const means = [20, 100, 180].map((from) => Math.round(median(sizes.slice(from, from + 20)) / 1000));
  console.log(`kB sent a turn, median of turns 21-40, 101-120 and 181-200: ${means.join(", ")}`);
  model.stop();
}

await context();
await verified();
rmSync(root, { recursive: true });
