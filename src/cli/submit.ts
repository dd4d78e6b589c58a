import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { text } from "node:stream/consumers";
import which from "which";
import { z } from "zod";
import { findRun } from "../app/folders.ts";
import { loadConfig } from "../config/config.ts";
import { loadEnvironment } from "../config/environment.ts";
import { readFlags } from "../config/values.ts";
import { checkSubmission } from "../deliver/submission.ts";
import { UserFault } from "../faults.ts";
import { readJournal } from "../journal/read.ts";
import type { RunState } from "../journal/state.ts";
import { shortPath } from "../paths.ts";
import { scoreKind } from "../report/summary.ts";
import { Terminal } from "../report/terminal.ts";
import { runFiles } from "../run-folder.ts";
import { withoutKeys } from "../secrets.ts";
import { counted, figure, oneLine } from "../text.ts";

/** Kaggle's CLI exits 0 after the last of these, and in version 1 after all. */
const NOT_SENT = /Could not (submit to|find) competition|User cancelled operation/;

const submitFlags = z.object({
  competition: z
    .string()
    .trim()
    .transform((given) => given.match(/kaggle\.com\/(?:competitions|c)\/([^/?#]+)/)?.[1] ?? given)
    .pipe(z.string().regex(/^\w[\w.-]*$/, "must be the name in the competition's address, such as titanic")),
  message: z.string().trim().min(1, "must say something").optional(),
});

/** The only code that sends anything to Kaggle. It tries once, since every try may use up one of the day's. */
export async function submit(named: string, given: Record<string, unknown>): Promise<number> {
  const { competition, message } = readFlags(submitFlags, given);
  const folder = findRun(named);
  const state = readJournal(folder)?.state;
  const file = runFiles(folder).submission;
  if (!state || !existsSync(file)) throw new UserFault(`${shortPath(folder)} has no submission.csv. ${fixFor(state)}`);

  // Kaggle's key may be in .env, and nothing else of that file is for its CLI.
  const own = withoutKeys();
  const terminal = new Terminal(process.stdout, loadEnvironment(loadConfig(undefined)));
  const keys = Object.entries(process.env).filter(([name]) => name.startsWith("KAGGLE_"));
  try {
    terminal.doing("Checking the file");
    const { header, rows, warnings } = await checkSubmission(file, folder, state.task);
    terminal.line(`${shortPath(file)}: ${counted(rows, "row")} of ${oneLine(header.join(", "), 100)}`);
    if (!state.delivery) warnings.push("The run has gone on since this file was written.");
    for (const warning of warnings) terminal.notice(`Warning: ${warning}`);
    const kaggle = await which("kaggle", { nothrow: true });
    if (!kaggle) {
      throw new UserFault(
        "Kaggle's CLI is not on the PATH. Install it with `pip install kaggle`, and sign in as it asks.",
      );
    }

    terminal.doing(`Sending it to ${competition}`);
    // With `=`, a value that starts with a dash is no option.
    const options = [`--file=${file}`, `--message=${message ?? describe(state)}`];
    const child = spawn(kaggle, ["competitions", "submit", competition, ...options], {
      env: { ...own, ...Object.fromEntries(keys) },
      stdio: ["ignore", "pipe", "pipe"],
    });
    const [[code], ...streams] = await Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]);
    // Of its progress bar, only the last state is kept.
    const said = streams
      .toReversed()
      .join("\n")
      .replace(/^.*\r(?!\n)/gm, "")
      .trim();
    if (said) terminal.line(said.replace(/^/gm, "  | "));
    const page = `https://www.kaggle.com/competitions/${competition}`;
    if (code === 0 && !NOT_SENT.test(said)) {
      terminal.line(`Sent. The score will be at ${page}/submissions`, "good");
      return 0;
    }
    terminal.line(
      `Kaggle's CLI failed. Check that you are signed in, have accepted the rules at ${page}/rules and have a submission left today.`,
      "bad",
    );
    return 1;
  } finally {
    terminal.close();
  }
}

function fixFor(state: RunState | undefined): string {
  if (!state?.delivery) return "Finish the run with `nightfit resume`.";
  if (!state.best) return "No attempt got a score.";
  if (state.task.mode === "script") return "The best script wrote none. Ask for one in --goal.";
  return "Write it with `nightfit predict RUN test.csv --out RUN/submission.csv`.";
}

function describe(state: RunState): string {
  const { name, task, best, delivery } = state;
  if (!delivery || !best) return `nightfit ${name}`;
  const { sealed, blend } = delivery;
  const kind = sealed ? "sealed" : blend ? "validation" : scoreKind(state);
  return `nightfit ${name}: ${kind} ${task.metric} ${figure(sealed?.score ?? blend?.score ?? best.outcome.score)}`;
}
