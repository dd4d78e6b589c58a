// For `npm start`: sets up Python, outside any run's budget, and writes a table that scikit-learn ships to the path given.

import { loadConfig } from "../config/config.ts";
import { hostConfig } from "../config/lookup.ts";
import { UserFault } from "../faults.ts";
import { replaceFile } from "../files.ts";
import { createHost } from "../host/create.ts";
import { runToEnd } from "../host/host.ts";
import { Terminal } from "../report/terminal.ts";
import { REQUIREMENTS } from "../validate/runner.ts";

const EXPORT = `from sklearn.datasets import load_breast_cancer
data = load_breast_cancer(as_frame=True)
print(data.data.assign(diagnosis=data.target_names[data.target]).to_csv(index=False), end="")
`;

const progress = new Terminal(process.stdout, (text) => text);
const host = createHost("local", hostConfig(loadConfig(null), "local"), {
  run: "demo",
  hidden: [],
  trusted: true,
  progress,
});
const { signal } = new AbortController();
try {
  progress.doing("Setting up Python, which takes a minute or two the first time");
  await host.connect(signal);
  await host.prepare(REQUIREMENTS, signal);
  const { code, output } = await runToEnd(host, EXPORT, [], signal);
  if (code !== 0) throw new UserFault(`scikit-learn's sample data could not be read:\n${output}`);
  replaceFile(process.argv[2] as string, output);
} catch (error) {
  if (!(error instanceof UserFault)) throw error;
  progress.line(`nightfit: ${error.message}`, "bad");
  process.exitCode = 2;
} finally {
  progress.close();
  await host.close();
}
