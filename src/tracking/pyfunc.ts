import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { stringify } from "yaml";
import type { Share } from "../data/table/types.ts";
import type { ModelFacts } from "../deliver/model.ts";
import { shipped } from "../paths.ts";
import { runFiles } from "../run-folder.ts";
import { predictorFiles } from "../validate/runner.ts";
import { modelArtifacts } from "./artifacts.ts";
import type { Artifact } from "./client.ts";
import { signatureOf } from "./signature.ts";

const LOADER = "src/python/tracking/pyfunc";

/** The run's model/ in MLflow's format: the folder as it is under `data/`, with what loads and serves it. */
export async function pyfuncFiles(
  folder: string,
  ids: { run_id: string; model_id?: string },
  share: Share,
): Promise<Artifact[]> {
  const { model } = runFiles(folder);
  const read = (name: string) => readFileSync(join(model, name), "utf8");
  const facts: ModelFacts = JSON.parse(read("model.json"));
  const python = facts.python.match(/\d+(\.\d+)+/)?.[0];
  const code = readdirSync(shipped(LOADER))
    .filter((name) => name.endsWith(".py"))
    .map((name) => [name, readFileSync(shipped(LOADER, name), "utf8")]);
  // Python imports a name once, so a model of another release needs another name.
  const loader = `nightfit_${createHash("sha256").update(code.join()).digest("hex").slice(0, 10)}`;
  const requirements = ["mlflow", ...read("requirements.txt").split("\n").filter(Boolean)];
  const env = { conda: "conda.yaml", virtualenv: "python_env.yaml" };
  const flavor = { loader_module: loader, code: "code", data: "data", env, python_version: python };
  const signature = signatureOf(facts, share);
  const texts: Record<string, string> = {
    MLmodel: stringify({ ...ids, flavors: { python_function: flavor }, ...signature.entries }, { version: "1.1" }),
    ...signature.files,
    "requirements.txt": `${requirements.join("\n")}\n`,
    [env.virtualenv]: stringify({ python, build_dependencies: ["pip"], dependencies: ["-r requirements.txt"] }),
    [env.conda]: stringify({
      name: "mlflow-env",
      channels: ["conda-forge"],
      dependencies: [`python=${python}`, "pip", { pip: requirements }],
    }),
    ...Object.fromEntries(code.map(([name, text]) => [`code/${loader}/${name}`, text])),
  };
  // The first release's predict.py leaves the reading of cells to its caller, so today's is served in its place.
  if (!["machinery", "cells.py"].some((name) => existsSync(join(model, name))))
    Object.assign(texts, predictorFiles("data/"));
  const files = (await modelArtifacts(folder)).map((file) => ({ ...file, name: `data/${file.name}` }));
  return [
    ...files.filter(({ name }) => !(name in texts)),
    ...Object.entries(texts).map(([name, text]) => ({
      name,
      size: Buffer.byteLength(text),
      open: () => Readable.from([Buffer.from(text)]),
    })),
  ];
}
