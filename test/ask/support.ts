import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { PYTHON, scratch } from "../support/basics.ts";
import { startModel } from "../support/model.ts";
import { apiChat, project } from "../support/nightfit.ts";

export { reply as cell } from "../support/nightfit.ts";

/** One environment and one font cache for a test file's conversations. */
const home = scratch();

/** A project whose chat `api` is a scripted model, and whose user has no config of their own. */
export async function asking(script, { chats, api, ...config } = {}, env = {}) {
  const model = await startModel(script);
  onTestFinished(() => model.stop());
  const folder = scratch();
  const own = {
    NIGHTFIT_HOME: home,
    XDG_CONFIG_HOME: join(folder, "xdg"),
    PYCODEI_CONFIG_DIR: join(folder, "pycodei"),
  };
  const made = project(
    folder,
    { chat: "api", ...config, chats: { api: apiChat(model, api), ...chats } },
    { ...own, ...env },
  );
  return {
    ...made,
    model,
    env: { ...process.env, NIGHTFIT_PYTHON: PYTHON, ...own },
    ask: (question, ...flags) => made.start("ask", question, "--out", "run", ...flags),
    notebook: () => JSON.parse(made.read("run/notebook.ipynb")),
  };
}

const RERUN = `
import sys, nbclient, nbformat
book = nbformat.read("notebook.ipynb", as_version=nbformat.NO_CONVERT)
nbformat.validate(book)
nbclient.NotebookClient(book, timeout=170).execute()
print(nbformat.writes(book))`;

/** Validates a conversation's notebook and runs it from the top, as Jupyter would. Gives the new notebook. */
export async function rerun(folder) {
  const env = { ...process.env, JUPYTER_DATA_DIR: scratch(), IPYTHONDIR: scratch() };
  const { stdout } = await promisify(execFile)(PYTHON, ["-W", "error::UserWarning", "-c", RERUN], {
    cwd: folder,
    env,
    maxBuffer: 2 ** 26,
  });
  return JSON.parse(stdout);
}

export const toolOutputs = ({ cells }) => cells.flatMap((cell) => cell.outputs ?? []);
