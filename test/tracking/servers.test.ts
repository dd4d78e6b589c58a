// The three places where MLflow may be: started by nightfit, on the host, and the user's own behind a login.
import { execFile, spawn } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { checkMlflow } from "../../src/tracking/check.ts";
import { sparePort } from "../../src/tracking/port.ts";
import { endServer, SERVER_ENV } from "../../src/tracking/server.ts";
import { launch, visit } from "../report/support.ts";
import { PYTHON, ROOT, scratch, waitFor } from "../support/basics.ts";
import { readMlflow, startMlflow } from "../support/mlflow.ts";
import { startModel } from "../support/model.ts";
import { apiChat, project, reply, scoring } from "../support/nightfit.ts";
import { startSshd } from "../support/sshd.ts";
import { churnTable } from "../support/table.ts";
import { linear } from "../validate/night.ts";
import { makeNight } from "./night.ts";

const { signal } = new AbortController();
const python = async (code, options, ...args) =>
  (await promisify(execFile)(PYTHON, ["-c", code, ...args], options)).stdout;

describe("--mlflow auto", () => {
  /** Whole numbers, dates with the day first, and a blank of each kind. */
  const table = (...args) =>
    churnTable(...args)
      .replace("id,", "id,joined,visits,")
      .replace(
        /^C(\d+),/gm,
        (id, row) => `${id}${row % 9 ? `${1 + (row % 28)}/3/2024` : ""},${[" ", 1, 2, 30][row % 4]},`,
      );
  const user = project(scratch(), { mlflow: "auto" });
  let link: string;
  let mlflow: ReturnType<typeof readMlflow>;
  let parent: { id: string; name: string; tags: Record<string, string>; metrics: Record<string, number> };

  beforeAll(async () => {
    const ideas = [["bill"], ["age"], ["age", "bill"]].map((columns) =>
      reply(`# idea: only ${columns}\n${linear({ columns })}`),
    );
    const model = await startModel(ideas);
    user.write("config.yaml", JSON.stringify({ mlflow: "auto", chat: "api", chats: { api: apiChat(model) } }));
    user.write("train.csv", table(300));
    user.write("test.csv", table(12, { from: 300, labelled: false }));
    const task = ["train.csv", "--target", "churn", "--test", "test.csv", "--metric", "log_loss", "--share", "schema"];
    const { code, all } = await user.nightfit("run", ...task, "--out", "run", "--builtin", "off", "--iterations", "3");
    model.stop();
    expect(code, all).toBe(0);
    link = all.match(/MLflow: (\S+)/)[1];
    mlflow = readMlflow(new URL(link).origin);
    [parent] = await mlflow.runs("nightfit");
  }, 600_000);
  afterAll(() => endServer(join(user.folder, "home/mlflow")));

  test("the link opens this night's attempts, best first, and its page says what happened", async () => {
    const other = makeNight(scratch(), { metric: "log_loss" });
    other.experiment = "nightfit";
    other.add(0.001);
    await other.track({ url: mlflow.url }).close(signal);
    const { attempts, blend, sealed } = user.summary();
    expect(parent).toMatchObject({
      status: "FINISHED",
      metrics: { log_loss: blend.score, sealed_log_loss: sealed.score },
    });

    const browser = await launch();
    onTestFinished(() => browser.close());
    const { page } = await visit(browser, link, { viewport: { width: 1600, height: 900 } });
    const cells = (column) => page.locator(`.ag-row [col-id*="${column}"]`);
    await waitFor(async () => (await cells("log_loss").count()) >= 4, "the scores", 60_000);
    const shown = await page
      .locator(".ag-row")
      .evaluateAll((rows) => rows.map((row) => [+row.getAttribute("row-index"), row.textContent]));
    const lines = [0, 1, 2, 3, 4].map((at) => shown.flatMap(([index, text]) => (index === at ? text : [])).join(" "));
    const ranked = attempts.toSorted((a, b) => a.score - b.score);
    expect(lines.filter((line) => line && !line.includes(parent.name))).toEqual(
      ranked.map(({ idea, score }) => expect.stringMatching(`${idea}.*${score.toFixed(6).slice(0, 4)}`)),
    );
    await page.getByRole("link", { name: parent.name }).first().click();
    await page.getByText("nightfit predict run new.csv --out").waitFor();
    expect(await page.locator("body").innerText()).toContain(`Sealed score: log_loss ${sealed.score.toFixed(4)}`);
  });

  test("the model has a signature and an example with no cell in it, and answers in Python and through serve", async () => {
    const env = {
      PATH: `${join(ROOT, ".venv/bin")}:${process.env.PATH}`,
      HOME: scratch(),
      ...SERVER_ENV,
      MLFLOW_TRACKING_URI: mlflow.url,
    };
    const [port, uri] = [await sparePort(), parent.tags.model_uri];
    const args = ["-m", "mlflow", "models", "serve", "-m", uri, "--env-manager", "local", "--port", String(port)];
    const server = spawn(PYTHON, args, { cwd: scratch(), env, detached: true, stdio: "ignore" });
    onTestFinished(() => void process.kill(-server.pid, "SIGKILL"));
    const client = `import json, sys, mlflow, pandas
model = mlflow.pyfunc.load_model(sys.argv[1])
answer = model.predict(pandas.read_csv("test.csv", na_values=" ").fillna({"visits": 0}).astype({"visits": int}))
print(json.dumps({
    "inputs": {one.name: one.type.name for one in model.metadata.get_input_schema()},
    "outputs": model.metadata.get_output_schema().input_names() == list(answer),
    "example": model.input_example.iloc[0].tolist(),
    "serving": mlflow.models.utils.load_serving_example(sys.argv[1]),
}))`;
    const { serving, ...found } = JSON.parse(await python(client, { cwd: user.folder, env }, uri));
    expect(found).toEqual({
      inputs: { joined: "string", visits: "double", age: "double", bill: "double", plan: "string" },
      outputs: true,
      example: ["2025-01-31", 1, 1, 1, "example"],
    });

    const ask = async (type, body) => {
      const answer = await fetch(`http://127.0.0.1:${port}/invocations`, {
        method: "POST",
        headers: { "content-type": type },
        body,
      });
      expect(answer.status, await answer.clone().text()).toBe(200);
      return (await answer.json()).predictions;
    };
    await waitFor(
      () =>
        fetch(`http://127.0.0.1:${port}/ping`).then(
          ({ ok }) => ok,
          () => false,
        ),
      "serve",
      170_000,
    );
    const submitted = user.read("run/submission.csv").trim().split("\n").slice(1);
    const chances = (await ask("text/csv", user.read("test.csv"))).map((row) => Object.values(row).at(-1));
    expect(chances).toEqual(submitted.map((line) => expect.closeTo(Number(line.split(",")[1]), 9)));
    const row = { joined: "2024-03-13", visits: null, age: 40, bill: 7, plan: null };
    for (const body of [serving, JSON.stringify({ dataframe_records: [row] }), JSON.stringify({ inputs: row })]) {
      expect(await ask("application/json", body)).toMatchObject([{ prediction: expect.stringMatching(/left|stayed/) }]);
    }
  });
});

test("MLflow on the host is reached through a tunnel, and its store comes home", async () => {
  const sshd = await startSshd(scratch());
  const model = await startModel([scoring(0.6), scoring(0.7)]);
  onTestFinished(async () => {
    model.stop();
    await sshd.stop();
  });
  const wiring = { chat: "api", chats: { api: apiChat(model) }, host: "pod", hosts: { pod: sshd.config } };
  const user = project(scratch(), { ...wiring, mlflow: { on: "host" } });
  const { code, all } = await user.goal("--iterations", "2", "--metric", "f1").done;
  expect([code, all]).toEqual([
    0,
    expect.stringMatching(/MLflow: http:\S+viewStateShareKey[\s\S]*MLflow: nightfit ui run/),
  ]);
  rmSync(sshd.config.workdir, { recursive: true, force: true });
  const query =
    "SELECT status, value FROM runs JOIN latest_metrics USING (run_uuid) WHERE key = 'f1' ORDER BY start_time";
  const read = `import json, sqlite3; print(json.dumps(sqlite3.connect("run/mlflow/mlflow.db").execute("${query}").fetchall()))`;
  expect(JSON.parse(await python(read, { cwd: user.folder }))).toEqual([0.7, 0.6, 0.7].map((f1) => ["FINISHED", f1]));
  expect(existsSync(join(user.folder, "run/mlflow/artifacts"))).toBe(true);
}, 600_000);

test("a server with a login takes a night from a user who is no admin, and names the fix for a wrong password", async () => {
  const mlflow = await startMlflow(scratch(), { login: "admin:a-long-admin-word" });
  onTestFinished(mlflow.stop);
  await mlflow.api("users/create", { username: "ann", password: "planted@night:1" });
  const as = (password) => mlflow.url.replace("//", `//ann:${encodeURIComponent(password)}@`);
  const night = makeNight(scratch());
  await expect(checkMlflow(as("wrong"), night.experiment, signal)).rejects.toThrow(
    /401[\s\S]*MLFLOW_TRACKING_PASSWORD/,
  );
  night.add(0.5);
  night.finish();
  const tracker = night.track({ url: as("planted@night:1") });
  expect(await tracker.close(signal)).toEqual({ missing: 0 });
  const runs = await mlflow.runs(night.experiment);
  expect(runs).toMatchObject([{ status: "FINISHED" }, { metrics: { f1: 0.5 } }]);
  expect(await mlflow.artifact(runs[0].id, "model/script.py")).toBe("best");
  expect(night.notices).toEqual([]);
  expect(JSON.stringify([night.links, tracker.results(), runs])).not.toContain("planted");
}, 600_000);
