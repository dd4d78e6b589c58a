import { readFileSync } from "node:fs";
import { Command } from "commander";
import { joinSshLine } from "../config/ssh-line.ts";
import { shipped } from "../paths.ts";
import { METRIC_NAMES } from "../problem/metrics/catalog.ts";
import { TASK_KINDS } from "../problem/outputs/kinds.ts";

const oneOf = (names: readonly string[]) => `${names.slice(0, -1).join(", ")} or ${names.at(-1)}`;

type Flags = Record<string, unknown>;

const repeated = (value: string, values: string[] = []): string[] => [...values, value];

function withBudget(command: Command): Command {
  return command
    .optionsGroup("Budget (the first one reached ends the run):")
    .option("--time <duration>", "the time, the finish included (default: 8h)")
    .option("--iterations <n>", "scripts from the chat to run")
    .option("--messages <n>", "messages to send")
    .option("--spend <usd>", "money for API tokens and the host's hours")
    .option("--until <score>", "stop at this score")
    .option("--attempt-time <duration>", "the limit for one attempt (default: 20m)")
    .option("--patience <duration>", "end the search after this long without a gain (default: 2h on a paid host)");
}

function withWiring(command: Command, tracked = true): Command {
  command
    .optionsGroup(tracked ? "Chat, host and MLflow:" : "Chat and host:")
    .option(
      "--chat <name>",
      "a chat from config.yaml, or none, claude, chatgpt, gemini, claude-code, codex; a,b falls back to b",
    )
    .option("--planner <name>", "a second chat that plans each script first")
    .option("--model <name>", "the model of an API chat, claude-code or codex")
    .option("--deployment-name <name>", "pycodei's name for --model")
    .on("option:deployment-name", (name: string) => command.setOptionValue("model", name))
    .option("--host <name>", "a host from config.yaml, local, or a pasted ssh line; a,b pools two")
    .option("--config <file>", "default: ./config.yaml; may be pycodei's config.json");
  return tracked ? command.option("--mlflow <where>", "auto, off or a server's address") : command;
}

function withFileFormat(command: Command): Command {
  return command
    .optionsGroup("What a table's file leaves open:")
    .option("--sheet <name>", "a workbook's sheet")
    .option("--encoding <name>", "the text's encoding, such as shift_jis or windows-1251")
    .option("--separator <character>", "what stands between the cells, or tab")
    .option("--decimal <mark>", "point or comma")
    .option("--date-order <order>", "dmy, mdy or ymd")
    .option("--no-header", "the first row is data, and the columns are named 1, 2, 3 and so on");
}

function withResults(command: Command): Command {
  return command
    .optionsGroup("Results:")
    .option("--register <name>", "put the model in MLflow's registry under this name")
    .option("--json", "print the summary as JSON, and all else to stderr");
}

/** The commands and their flags. Each command's code is loaded when it runs, so that --help is quick. */
export function program(exit: (code: number) => void): Command {
  const { version, description } = JSON.parse(readFileSync(shipped("package.json"), "utf8"));
  const root = new Command("nightfit").description(description).version(version).exitOverride();
  const parseOptions = root.parseOptions.bind(root);
  root.parseOptions = (args) => parseOptions(joinSshLine(args));
  root.addHelpText("after", "\nExample:\n  nightfit init\n  nightfit run train.csv --target Survived --time 2m");
  const command = (usage: string, summary: string, example: string): Command =>
    root.command(usage).description(summary).addHelpText("after", `\nExample:\n  nightfit ${example}`);

  command(
    "init",
    "ask a few questions, write config.yaml, and try it",
    `init --host "ssh root@203.0.113.7 -p 22022 -i ~/.ssh/id_ed25519"`,
  )
    .option("--config <file>", "default: ./config.yaml; one that exists is changed, and a copy of it kept")
    .option("-y, --yes", "ask nothing, as with no terminal: take the flags and the usual answers")
    .option("--no-doctor", "do not try the config")
    .option("--no-message", "try it, but send no test message")
    .optionsGroup("Answers:")
    .option(
      "--chat <kind>",
      "none, openai, anthropic, azure, open-webui, llama-cpp, librechat, claude, chatgpt, gemini, or any chat page's address",
    )
    .option("--url <address>", "the address of the API or the page")
    .option("--model <name>", "the model of an API chat, claude-code or codex")
    .option("--login", "open the browser to sign in to the page")
    .option("--no-login", "do not")
    .option("--headless", "run the browser with no window (default: where there is no display)")
    .option("--host <host>", "local, e2b, a pasted ssh line, or an alias from ~/.ssh/config")
    .option("--workdir <dir>", "nightfit's folder on an SSH host")
    .option("--python <program>", "the Python there whose packages to build on (default: the one with a working torch)")
    .option("--stop <command>", "a command that ends its bill after a run, or none (default: a rented pod's own)")
    .option("--price <dollars>", "what it costs an hour, which --spend counts")
    .option("--mlflow <where>", "auto, off, host or a server's address")
    .option("--time <duration>", "the time for a run (default: 8h)")
    .action(async (flags: Flags) => exit(await (await import("./init/index.ts")).init(flags)));

  const run = command(
    "run [data]",
    "search for the best model",
    "run train.csv --target Survived --test test.csv --time 2m",
  )
    .option("--out <dir>", "the run's folder (default: runs/<date>-<name>)")
    .option("--seed <n>", "the seed of the split and the search (default: 0)")
    .option("--from <run|file>", "start from an earlier run, or from your own .py or .ipynb as the baseline to beat")
    .optionsGroup("Task:")
    .option("--goal <text>", "the task in words; without --target, scripts report their own score")
    .option("--metric <name>", oneOf([...METRIC_NAMES, "map@K", "your own FILE.py"]))
    .option(
      "--mode <mode>",
      "script or verified (default: verified with --target, a contest's folder or class folders)",
    )
    .option("--remote-data <dir>", "data that is already on the host (script mode)")
    .option("--share <what>", "samples, or schema to keep all cell values out of the prompts")
    .optionsGroup("Verified mode:")
    .option("--target <column>", "the column to predict; may be repeated", repeated)
    .option("--weight <column>", "a weight for each row, in training and scoring")
    .option("--positive <label>", "the positive one of two classes")
    .option("--task <kind>", `${oneOf(TASK_KINDS)}, where the guess is wrong`)
    .option("--train <file>", "the training table of a contest's folder, where the guess is wrong")
    .option("--labels <file>", "a table with the targets, where the training table lacks them")
    .option("--test <path>", "a table or a folder to predict for submission.csv")
    .option("--sample <file>", "a sample submission whose layout to copy")
    .option("--id <column>", "the id column, where the guess is wrong")
    .option("--files <column>", "the column that names each row's file, or a pattern: images/{id}.jpg")
    .option("--group <column>", "rows with one value stay in one fold")
    .option("--order <column>", "validate on later rows only")
    .option("--series <columns>", "the columns that tell a forecast's series apart, with commas", repeated)
    .option("--horizon <n>", "forecast so many steps of --order (default: as far as the test file goes)")
    .option("--split <kind>", "random, where nightfit would split by a date or a key")
    .option(
      "--join <file[:key,...]>",
      "a related table, and its keys where the guess is wrong; may be repeated",
      repeated,
    )
    .option("--drop <column>", "leave a column or a related table out; may be repeated", repeated)
    .option("--keep <column>", "keep a column that nightfit would leave out; may be repeated", repeated)
    .option("--sealed <share>", "the share of rows kept for the final score (default: 0.15)")
    .option("--builtin <on|off>", "the built-in candidates (default: on)");
  withBudget(withResults(withWiring(withFileFormat(run)))).action(async (data: string | undefined, flags: Flags) =>
    exit(await (await import("./run.ts")).run(data, flags)),
  );

  const ask = command(
    "ask [question]",
    "answer a question about your data in a Jupyter kernel; with none, hold a conversation",
    'ask "Train a decision tree and plot its learning curve" --data train.csv --data test.csv',
  )
    .option("--data <path>", "a file or folder to show under data/; may be repeated", repeated)
    .option("--out <dir>", "the conversation's folder (default: runs/<date>-ask)")
    .option("--workspace <dir>", "keep the cells' files here, from one conversation to the next");
  withWiring(ask, false)
    .optionsGroup("Limits:")
    .option("--steps <n>", "replies that run something, for each question (default: 30)")
    .option("--time <duration>", "the time for the whole conversation (default: 8h)")
    .option("--iterations <n>", "cells to run")
    .option("--messages <n>", "messages to send")
    .option("--spend <usd>", "money for API tokens and the host's hours")
    .option("--attempt-time <duration>", "the limit for one cell or tool call (default: 20m)")
    .action(async (question: string | undefined, flags: Flags) =>
      exit(await (await import("./ask.ts")).ask(question, flags)),
    );

  const resume = command(
    "resume [run]",
    "go on with a run or a conversation; budget options give it that much more",
    "resume --time 1h",
  ).option("--steps <n>", "in a conversation of `ask`, the steps for each question");
  withBudget(withResults(withWiring(resume))).action(async (name: string | undefined, flags: Flags) =>
    exit(await (await import("./resume.ts")).resume(name, flags)),
  );

  command(
    "login [chat]",
    "sign in to a chat once; given a page's address, find its selectors and save it",
    "login http://127.0.0.1:7860",
  )
    .option("--name <name>", "the name to save a new page under (default: page)")
    .option("--pick", "click on the composer, the stop button and the reply yourself")
    .option("--headless", "find the selectors with no window (default: where there is no display)")
    .option("--config <file>", "default: ./config.yaml")
    .action(async (chat: string | undefined, flags: Flags) =>
      exit(await (await import("./login.ts")).login(chat, flags)),
    );

  const doctor = command(
    "doctor",
    "try the chat, the host and MLflow, and name each fix",
    "doctor --chat mine --host pod",
  );
  withWiring(doctor.option("--no-message", "send no test message")).action(async (flags: Flags) =>
    exit(await (await import("./doctor.ts")).doctor(flags)),
  );

  const predict = command(
    "predict <run> <file>",
    "predict a table or a folder of files with a verified run's model",
    "predict runs/my-run new.csv --out predictions.csv",
  )
    .option("--out <file>", "default: predictions.csv")
    .option("--join <file>", "a newer related table, in place of the run's own; may be repeated", repeated)
    .option("--attempt <n>", "use this attempt in place of the blend");
  withFileFormat(predict).action(async (name: string, file: string, flags: Flags) =>
    exit(await (await import("./predict.ts")).predict(name, file, flags)),
  );

  command("runs", "list the nights in runs/, the latest first", "runs").action(async () =>
    exit((await import("./runs.ts")).runs()),
  );

  const compare = command(
    "compare <run> <other> [file]",
    "say whether one run's model is better, on rows that neither has seen",
    "compare runs/monday runs/friday labelled.csv",
  ).option("--join <file>", "a newer related table for the file's rows; may be repeated", repeated);
  withFileFormat(compare).action(async (one: string, other: string, file: string | undefined, flags: Flags) =>
    exit(await (await import("./compare.ts")).compare([one, other], file, flags)),
  );

  command("say <hint>", "add a hint to a run's next prompt", 'say "try target encoding"')
    .option("--run <run>", "default: the latest run")
    .action(async (hint: string, flags: { run?: string }) => exit((await import("./say.ts")).say(hint, flags.run)));

  command("ui [run]", "serve a live page for a run, and list past ones", "ui runs/my-run")
    .option("--port <n>", "default: any free one")
    .option("--no-open", "only print the address")
    .option("--no-mlflow", "leave the dashboard of --mlflow auto closed")
    .action(async (name: string | undefined, flags: Flags) => exit(await (await import("./ui.ts")).ui(name, flags)));

  command(
    "submit <run>",
    "check a run's submission.csv and send it with Kaggle's CLI",
    "submit my-run --competition titanic",
  )
    .requiredOption("--competition <name>", "the competition's name in its address")
    .option("--message <text>", "default: the run's name and score")
    .action(async (name: string, flags: Flags) => exit(await (await import("./submit.ts")).submit(name, flags)));
  return root;
}
