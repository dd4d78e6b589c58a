import { join } from "node:path";
import { z } from "zod";
import { within } from "../abort.ts";
import { installsIn } from "../chat/reply/packages.ts";
import { replaceFile } from "../files.ts";
import { HostReset } from "../host/host.ts";
import { attemptName } from "../run-folder.ts";
import { allowed } from "../search/installs.ts";
import { jsonIn, printable } from "../text.ts";
import { excerpt } from "../validate/failure.ts";
import type { AskContext } from "./context.ts";
import type { RawResult, Shown } from "./events.ts";
import { RUN_PYTHON } from "./reply.ts";
import { nextStep, type Step } from "./state.ts";

const INTERRUPT_WITHIN = 20_000;
/** A cell that takes the host down with it this often is the cause, not the victim. */
const MOST_RESETS = 3;

export const PIP_LINE =
  /^([ \t]*)[!%]?[ \t]*(?:uv |(?:python[\d.]*|\{sys\.executable\}) -m )?pip3?(?: -\S+)* install\b((?:.*\\\n)*.*)$/gm;

/** Runs a step, or adopts the cell that a killed controller left running, and records how it ended. */
export async function perform(context: AskContext, step: Step, signal: AbortSignal): Promise<void> {
  const { action, started } = step;
  if (!started) context.journal.record({ type: "started", step: step.id });
  if (action.kind === "cell") end(context, step, await runCell(context, step.id, action.code, signal));
  // A tool may have had its effect, so it is not called twice.
  else if (started) end(context, step, { status: "interrupted", outputs: [] });
  else end(context, step, await callTool(context, action.name, action.input, signal));
}

/** Interrupts the step that is running, if one is, and keeps what it had shown. */
export async function cutShort(context: AskContext, signal: AbortSignal): Promise<void> {
  const step = nextStep(context.journal.state);
  if (!step?.started) return;
  let result: RawResult = { status: step.action.kind === "tool" ? "interrupted" : "skipped", outputs: [] };
  if (context.session.holds(step.id)) {
    result = { status: "interrupted", outputs: [], lost: "hung" };
    await within(INTERRUPT_WITHIN, signal, async (signal) => {
      result = await context.session.interrupt(step.id, signal);
    }).catch((error) => {
      if (!(error instanceof HostReset)) throw error;
    });
  }
  end(context, step, result);
}

async function runCell(context: AskContext, id: number, source: string, signal: AbortSignal): Promise<RawResult> {
  const { journal, session, progress } = context;
  // The kernel cannot write to its environment, and would not ask the install rules.
  const lines = [...source.matchAll(PIP_LINE)].map(([, , rest]) => installsIn(`pip install${rest}`));
  if (lines.some((names) => names.length === 0))
    return refused("pip install takes package names only. The cell was not run.");
  const asked = lines.flat();
  const code = source.replace(PIP_LINE, "$1pass");
  const installed = allowed(context.install, asked);
  const barred = asked.filter((text) => !installed.includes(text));
  if (barred.length > 0) return refused(`The install rules do not allow ${barred.join(", ")}. The cell was not run.`);

  for (let resets = 1; ; resets++) {
    try {
      await session.ready(signal);
      if (installed.length > 0) {
        progress.doing(`Installing ${installed.join(", ")}`);
        const { ok, output } = await session.host.install(installed, signal);
        if (!ok) return refused(`The install failed, so the cell was not run.\n${excerpt(output, 1000)}`);
      }
      const result = await session.run(id, code, signal);
      if (installed.length > 0) result.outputs.unshift({ kind: "stdout", text: `Installed ${installed.join(", ")}\n` });
      return { ...result, installed };
    } catch (error) {
      if (!(error instanceof HostReset)) throw error;
      progress.notice(`The kernel is gone (${error.message}). Setting it up again.`);
      session.reset();
      // The model needs to hear of it only where its variables went too.
      if (journal.state.kernel.used) return { status: "skipped", outputs: [], lost: "gone" };
      if (resets >= MOST_RESETS) return { status: "error", outputs: [], lost: "died" };
      journal.record({ type: "lost", loss: "gone" });
    }
  }
}

async function callTool(context: AskContext, name: string, text: string, signal: AbortSignal): Promise<RawResult> {
  if (name === RUN_PYTHON) return refused(`${RUN_PYTHON} takes a JSON object with the cell as its string "code".`);
  if (!context.toolbox.tools.some((tool) => tool.name === name)) return refused(`There is no tool named ${name}.`);
  const input = z.record(z.string(), z.unknown()).safeParse(jsonIn(text.trim() || "{}")).data;
  if (!input) return refused("The arguments are not a valid JSON object.");
  context.progress.doing(`Calling ${name}`);
  const { ok, outputs } = await context.toolbox.call(name, input, signal);
  return { status: ok ? "ok" : "error", outputs };
}

function refused(text: string): RawResult {
  return { status: "refused", outputs: [{ kind: "stderr", text }] };
}

function end({ journal, folder }: AskContext, step: Step, result: RawResult): void {
  let images = 0;
  const outputs = result.outputs.map(({ png, jpeg, ...raw }): Shown => {
    const shown = { ...raw, text: printable(raw.text).toWellFormed() };
    const content = png ?? jpeg;
    if (shown.kind !== "display" || !content) return shown;
    const image = `charts/${attemptName(step.id)}-${++images}.${png ? "png" : "jpg"}`;
    replaceFile(join(folder, image), Buffer.from(content, "base64"));
    return { ...shown, image };
  });
  journal.record({ type: "ended", step: step.id, result: { ...result, outputs } });
}
