import { existsSync } from "node:fs";
import { describeAlone } from "../../deliver/alone.ts";
import type { RunState } from "../../journal/state.ts";
import { inheritFlags } from "../../journal/task-flags.ts";
import { shellPath, shellWord } from "../../paths.ts";
import { runFiles } from "../../run-folder.ts";
import { counted } from "../../text.ts";
import { dollars } from "./costs.ts";
import { nightTroubles } from "./troubles.ts";

export interface Step {
  text: string;
  command: string;
}

/** What the person can do with the night as it stands, the first thing first. */
export function nextSteps(folder: string, state: RunState): Step[] {
  const { task, delivery, best, written } = state;
  const run = shellPath(folder);
  const resume = `nightfit resume ${run}`;
  if (!delivery) return [{ text: "If the run has stopped, resume it.", command: resume }];

  const extend = searchOn(resume, state);
  const mending = mend(state);
  if (!delivery.files.includes("model")) {
    if (best && task.mode === "verified") return [{ text: "Try again to make the model.", command: resume }];
    const hint = {
      text: "If you see why the scripts failed, tell the chat.",
      command: `nightfit say --run ${run} "your hint"`,
    };
    const steps = [mending, written.some(({ outcome }) => outcome?.status === "failed") ? hint : [], extend].flat();
    const untried = task.mode === "verified" && !task.builtin && existsSync(runFiles(folder).tableFacts);
    return untried ? [...steps, withBuiltin(folder, state)] : steps;
  }

  const rows = task.split?.kind === "forecast" ? "the rows to forecast" : "new rows";
  const predict = {
    text: `Predict ${rows}: put your file in place of new.csv.`,
    command: `nightfit predict ${run} new.csv --out predictions.csv`,
  };
  const submit = {
    text: "Send the submission to Kaggle, with the competition's name in place of NAME.",
    command: `nightfit submit ${run} --competition NAME`,
  };
  const answer = {
    text: "Answer the chat's question before you go on.",
    command: `nightfit say --run ${run} "your answer"`,
  };
  const hinted = state.hints.at(-1)?.at ?? 0;
  return [
    task.mode === "verified" ? predict : [],
    describeAlone(state, run) ?? [],
    task.contest && delivery.files.includes("submission.csv") ? submit : [],
    mending,
    state.questions.some(({ at }) => at > hinted) ? answer : [],
    extend,
  ].flat();
}

/** The same task as a new run. `--from` would refuse a night without a score. */
function withBuiltin(folder: string, state: RunState): Step {
  const { data = "", flags } = inheritFlags(folder, state, undefined, {});
  const { mode, goal, ...task } = flags;
  const words = Object.entries(task).flatMap(([name, value]) =>
    [value].flat().map((one) => `--${name} ${shellWord(String(one))}`),
  );
  const command = ["nightfit run", shellPath(data), ...words, "--builtin on --chat none --time 1h"].join(" ");
  return { text: "Or let the built-in models try, which need no chat.", command };
}

/** Another hour, and each of the run's other limits once more, since any of them would end that hour early. */
function searchOn(resume: string, { allowance: { iterations, messages, spend } }: RunState): Step {
  const limits = [
    ["--time 1h", "an hour"],
    iterations !== undefined && [`--iterations ${iterations}`, counted(iterations, "iteration")],
    messages !== undefined && [`--messages ${messages}`, counted(messages, "message")],
    spend !== undefined && [`--spend ${Number(spend.toFixed(4))}`, dollars(spend)],
  ].filter((limit) => limit !== false);
  const more = new Intl.ListFormat("en-GB").format(limits.map(([, words]) => words));
  return { text: `Search on, for up to ${more}.`, command: [resume, ...limits.map(([flag]) => flag)].join(" ") };
}

/** The check for a chat that spoilt the night. */
function mend(state: RunState): Step[] {
  const found = nightTroubles(state).find(
    ({ serious, kind }) => serious && /^chat-(blocked|down|silent|lost)/.test(kind),
  );
  if (!found?.of) return [];
  return [{ text: "Find out what is wrong with the chat.", command: `nightfit doctor --chat ${shellWord(found.of)}` }];
}
