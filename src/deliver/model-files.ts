// The text files of a model/ folder. The recipe lies at its top, and the code that reads rows in machinery/.
import { readdirSync } from "node:fs";
import { candidateScript, type Family } from "../candidates/families.ts";
import { shipped } from "../paths.ts";
import { attemptName } from "../run-folder.ts";
import { libraryFiles, withoutModules } from "../validate/library.ts";
import { predictorFiles, runnerFiles } from "../validate/runner.ts";
import type { ModelFacts } from "./model.ts";

const COMMANDS = ["predict.py", "train.py"];
const TRAINER = ["train.py", "training_rows.py", "new_folder.py"];

export type Written = ModelFacts["members"][number] & { script: string; params: string };

/** By path. `params` are as Python wrote them, since JavaScript would turn 1.0 into 1. */
export function modelFiles(facts: Omit<ModelFacts, "members">, members: Written[]): Record<string, string> {
  const runner = runnerFiles();
  const code = [...Object.keys(predictorFiles()), ...TRAINER];
  const lines = members.map(
    ({ script, params, ...rest }) => `    ${JSON.stringify(rest).slice(0, -1)},"params":${params}}`,
  );
  const learners = sharedSources(members);
  return {
    ...Object.fromEntries(code.map((name) => [COMMANDS.includes(name) ? name : `machinery/${name}`, runner[name]])),
    ...libraryFiles(members.map(({ script }) => script)),
    ...Object.fromEntries([...learners].map(([name, source]) => [`learners/${name}`, source])),
    ...Object.fromEntries(members.map(({ folder, script }) => [`${folder}/script.py`, memberScript(script, learners)])),
    "model.json": `{\n  "members": [\n${lines.join(",\n")}\n  ],${JSON.stringify(facts, null, 2).slice(1)}\n`,
  };
}

/** What goes in learners/, by file name: the built-in families that the members start with, and scripts that several are. */
export function sharedSources(members: { attempt: number; script: string }[]): Map<string, string> {
  const scripts = members.map(({ script }) => withoutModules(script));
  const families = readdirSync(shipped("src/python/candidates"))
    .filter((name) => name.endsWith(".py"))
    .map((name): [string, string] => [name, candidateScript(name.slice(0, -3) as Family)]);
  const sources = new Map(families.filter(([, source]) => scripts.some((script) => script.startsWith(source))));
  for (const [i, script] of scripts.entries()) {
    if (scripts.includes(script, i + 1) && !learnerOf(script, sources)) {
      sources.set(`attempt_${attemptName(members[i].attempt)}.py`, script);
    }
  }
  return sources;
}

export function learnerOf(script: string, learners: Map<string, string>): string | undefined {
  return [...learners].find(([, source]) => script.startsWith(source))?.[0];
}

function memberScript(script: string, learners: Map<string, string>): string {
  const name = learnerOf(script, learners);
  if (name === undefined) return withoutModules(script);
  const rest = withoutModules(script).slice(learners.get(name)?.length);
  const head = `"""The code in learners/${name}, with this member's params from model.json."""`;
  return `${head}\n\nfrom recipe import include\n\ninclude("${name}", globals())\n${rest.replace(/^\n+/, "\n")}`;
}
