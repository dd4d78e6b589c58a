// Proves the embedding candidates with the real models, from a run to `nightfit predict`. Needs the model hub.
// npm run build && npx tsx scripts/real-embeddings.ts [images] [text]
// What NIGHTFIT_PYTHON lacks is installed first, torch included. Set NIGHTFIT_HOME to keep that and the weights.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Heavy, pipRequirement } from "../src/candidates/installs.ts";
import { createHost } from "../src/host/create.ts";
import { project } from "../test/support/nightfit.ts";
import { PYTHON, quiet, ROOT } from "../test/support/plain.ts";

const home = mkdtempSync(join(tmpdir(), "nightfit-embeddings-"));
process.env.NIGHTFIT_HOME ??= join(home, "home");
process.env.NIGHTFIT_PYTHON ??= PYTHON;

const FRAMES = [
  "We talked about the % today",
  "There is a photo of a % here",
  "Nobody asked for that %",
  "Is this your %",
];
const KNOWN = {
  animal:
    "dog cat horse cow sheep goat lion tiger bear wolf fox deer rabbit mouse monkey zebra camel donkey pig squirrel",
  vehicle:
    "car bus truck van tram train bicycle scooter taxi tractor ferry boat ship jeep wagon lorry yacht jet canoe coach",
};
/** No training row has these words, so only a pretrained model can place them. */
const UNSEEN = {
  animal: "giraffe leopard otter hamster elephant",
  vehicle: "limousine motorbike helicopter sedan ambulance",
};
const sentences = (words: typeof KNOWN) =>
  Object.entries(words).flatMap(([label, list]) =>
    list.split(" ").flatMap((word) => FRAMES.map((frame) => `${frame.replace("%", word)},${label}`)),
  );

interface Proof {
  needs: Heavy;
  /** Writes the data. Gives the run's arguments, the rows to predict and their labels. */
  write(folder: string, write: (path: string, text: string) => void): { args: string; rows: string; truth: string[] };
}

const PROOFS: Record<string, Proof> = {
  images: {
    needs: "timm",
    write(folder) {
      execFileSync(PYTHON, [join(ROOT, "scripts/bench/digits.py"), "write", join(folder, "all")]);
      mkdirSync(join(folder, "digits"));
      for (const digit of ["3", "8"]) renameSync(join(folder, "all", digit), join(folder, "digits", digit));
      const names = readdirSync(join(folder, "digits/8"));
      return { args: "digits", rows: "digits/8", truth: names.map(() => "8") };
    },
  },
  text: {
    needs: "sentence-transformers",
    write(_, write) {
      write("train.csv", ["text,label", ...sentences(KNOWN), ""].join("\n"));
      const rows = sentences(UNSEEN).map((line) => line.split(","));
      write("new.csv", ["text", ...rows.map(([text]) => text), ""].join("\n"));
      return { args: "train.csv --target label", rows: "new.csv", truth: rows.map(([, label]) => label) };
    },
  },
};

async function prove(name: string, { needs, write }: Proof): Promise<void> {
  console.log(`== ${name}: installing ${needs} if it is missing`);
  const host = createHost("local", { kind: "local", pricePerHour: 0 }, { run: "set-up", hidden: [], progress: quiet });
  await host.prepare([pipRequirement(needs)], new AbortController().signal).finally(() => host.close());

  const folder = join(home, name);
  mkdirSync(folder);
  const user = project(folder, {}, process.env);
  const { args, rows, truth } = write(folder, user.write);
  const running = user.start(...`run ${args} --chat none --metric accuracy --time 9m --out run`.split(" "));
  const embedding = (): { attempt: number; idea: string }[] =>
    user.events("started").filter(({ source, install }) => source === "builtin" && install);
  const outcomes = () => user.events("ended").filter(({ attempt }) => embedding().some((it) => it.attempt === attempt));
  while (
    running.child.exitCode === null &&
    outcomes().filter(({ outcome }) => outcome.status === "scored").length < 4
  ) {
    if (outcomes().some(({ outcome }) => outcome.status === "failed")) break;
    await sleep(500);
  }
  const { all } = await running.kill("SIGINT");
  assert.equal(outcomes().filter(({ outcome }) => outcome.status === "scored").length, 4, all);

  for (const { attempt, idea } of embedding()) {
    const { outcome } = outcomes().find((ended) => ended.attempt === attempt);
    const output = user.read(`run/attempts/${String(attempt).padStart(3, "0")}/output.txt`);
    const encoded = [...output.matchAll(/^Encoded (\d+) of \1 /gm)].reduce((sum, [, count]) => sum + Number(count), 0);
    console.log(`${idea}: ${outcome.score.toFixed(3)} in ${outcome.seconds.toFixed(1)} s, ${encoded} rows encoded`);
    assert.ok(outcome.score > 0.9);
    assert.equal(encoded > 0, idea.includes("linear"), "Only an encoder's first attempt encodes.");
  }

  const first = String(embedding()[0].attempt);
  const predicted = await user.nightfit("predict", "run", rows, "--attempt", first, "--out", "out.csv");
  assert.equal(predicted.code, 0, predicted.all);
  const lines: string[] = user.read("out.csv").trim().split("\n").slice(1);
  const right = lines.filter((line, row) => line.split(",").includes(truth[row])).length;
  console.log(`nightfit predict --attempt ${first}: ${right} of ${truth.length} right`);
  assert.ok(right > 0.9 * truth.length);
}

try {
  const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PROOFS);
  for (const name of names) await prove(name, PROOFS[name] ?? assert.fail(`Name images or text, not ${name}.`));
} finally {
  rmSync(home, { recursive: true, force: true });
}
