import { existsSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { saveNotebook } from "../edited-results.ts";
import { replaceFile } from "../files.ts";
import { fenced } from "../markdown.ts";
import { shipped } from "../paths.ts";
import { code, markdown, notebook } from "../report/notebook-format.ts";
import { runFiles } from "../run-folder.ts";
import type { Shown } from "./events.ts";
import { workingFolder } from "./files.ts";
import { stepImages, stepSource, stepText } from "./recap.ts";
import type { Item, State, Step } from "./state.ts";
import { PIP_LINE } from "./step.ts";

const CJK = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}]/u;

/** Writes notebook.ipynb and messages.json, which are both views of the state. Returns any notice. */
export function writeRecords(folder: string, state: State): string | undefined {
  replaceFile(runFiles(folder).messages, `${JSON.stringify(transcript(state), null, 1)}\n`);
  return saveNotebook(folder, buildNotebook(folder, state));
}

function buildNotebook(folder: string, state: State): object {
  const cells = [
    code(setUp(folder, state), null, []),
    ...state.timeline.flatMap((item) => notebookCell(folder, item) ?? []),
  ];
  return notebook(cells, state.host?.python);
}

function setUp(folder: string, state: State): string {
  const home = JSON.stringify(relative(folder, workingFolder(folder, state.setting)));
  const needsFont = state.steps.some((step) => CJK.test(JSON.stringify([step.action, step.result?.outputs])));
  return [
    `import importlib.util\nimport os\n\nif os.path.isdir(${home}):\n    os.chdir(${home})`,
    ...(needsFont
      ? ['if not importlib.util.find_spec("matplotlib_fontja"):\n    %pip install -q matplotlib-fontja']
      : []),
    `\n\n${readFileSync(shipped("src/python/ask/fonts.py"), "utf8").trim()}`,
  ].join("\n");
}

function notebookCell(folder: string, item: Item): object | undefined {
  switch (item.kind) {
    case "question":
      return markdown(item.text.replace(/^/gm, "> "));
    case "plan":
    case "note":
    case "answer":
      return markdown(item.text);
    case "lost":
      return item.loss === "closed" ? undefined : markdown("*The kernel was restarted here.*");
    case "step":
      return stepCell(folder, item);
    case "cut":
      return undefined;
  }
}

/** What would hang or end a rerun, or needs a tool, is kept as text. A cell that only raised is marked as such. */
function stepCell(folder: string, step: Step): object | undefined {
  const { id, action, result } = step;
  if (!result || result.status === "skipped") return undefined;
  const { status, outputs, lost } = result;
  if (action.kind === "tool" || lost || (status !== "ok" && status !== "error")) {
    const why = status === "ok" ? [] : `*Step ${id}: ${status}.*`;
    const images = stepImages(step).map((image) => `![](${image})`);
    return markdown(
      [stepSource(action), why, outputs.length > 0 ? fenced(stepText(outputs)) : [], images].flat().join("\n\n"),
    );
  }
  // %pip installs into the kernel's own environment, and only the sandbox has a /mnt/data.
  const source = action.code.replace(PIP_LINE, "$1%pip install$2").replace(/(?<![\w./])\/mnt\/data\b/g, "data");
  const shown = outputs.map((output) => cellOutput(folder, output));
  return code(source, id, shown, status === "error" ? { tags: ["raises-exception"] } : {});
}

function cellOutput(folder: string, shown: Shown): object {
  if (shown.kind === "error") {
    return { output_type: "error", ename: shown.name, evalue: shown.value, traceback: shown.text.split("\n") };
  }
  if (shown.kind !== "display") return { output_type: "stream", name: shown.kind, text: shown.text };
  const image = shown.image && join(folder, shown.image);
  const png = image && existsSync(image) ? readFileSync(image, "base64") : undefined;
  const data = { "text/plain": shown.text, "text/html": shown.html, "image/png": png };
  return { output_type: "display_data", metadata: {}, data };
}

/** All that was sent and received, in the shape of OpenAI's chat messages. */
function transcript({ turns }: State): object[] {
  return turns.flatMap(({ chat, role: part, prompt, results, images, reply }) => {
    const calls = reply?.calls.map(({ id, name, input }) => ({
      id,
      type: "function",
      function: { name, arguments: input },
    }));
    const answer = { role: "assistant", content: reply?.text, tool_calls: calls?.length ? calls : undefined };
    return [
      ...results.map(({ id, text }) => ({ role: "tool", tool_call_id: id, content: text })),
      { role: "user", content: prompt, images: images.length > 0 ? images : undefined },
      ...(reply ? [{ ...answer, usage: reply.usage }] : []),
    ].map((message) => ({ ...message, chat, part }));
  });
}
