import { z } from "zod";
import type { Reply, ToolCall } from "../chat/chat.ts";
import { installsIn } from "../chat/reply/packages.ts";
import { type Block, END_LINE, PYTHON_TAG, splitReply } from "../chat/reply/read.ts";
import { jsonIn } from "../text.ts";
import type { Action, Reading } from "./events.ts";

export const RUN_PYTHON = "run_python";

const LOOKS_LIKE_A_CALL = /^\s*\{\s*"tool"\s*:\s*"(run_python|[\w-]+__[\w-]+)"/;

const written = z.object({ tool: z.string(), arguments: z.unknown().default({}) });

/** What a reply asks for. One that asks for nothing is the answer, and one that stops short runs nothing. */
export function readReply({ text, calls = [], cut = false }: Pick<Reply, "text" | "calls" | "cut">): Reading {
  const { blocks, paragraphs } = splitReply(text);
  const note = paragraphs.map((paragraph) => paragraph.trim()).join("\n\n");
  // A model that calls a tool often shows the same code in its text as well.
  if (calls.length > 0) return cut ? { kind: "cut" } : { kind: "actions", note, actions: calls.map(fromCall) };

  const last = blocks.at(-1);
  if (last && !last.closed && !isWhole(last) && (cut || actionIn(last))) return { kind: "cut" };
  const actions = blocks.flatMap((block) => actionIn(block) ?? []);
  if (actions.length === 0) return { kind: cut || !text.trim() ? "cut" : "answer" };

  const cell = actions.find((action) => action.kind === "cell");
  const installs = blocks.filter((block) => !actionIn(block)).flatMap((block) => installsIn(block.code));
  if (cell && installs.length > 0)
    cell.code = `!pip install ${installs.map((name) => `"${name}"`).join(" ")}\n${cell.code}`;
  return { kind: "actions", note, actions };
}

function isWhole({ code }: Block): boolean {
  return END_LINE.test(code) || written.safeParse(jsonIn(code)).success;
}

/** A page may drop a block's language, so the `# end` line and the shape of a call count too. */
function actionIn({ language, code }: Block): Action | undefined {
  const name = code.match(LOOKS_LIKE_A_CALL)?.[1];
  if (name) {
    const call = written.safeParse(jsonIn(code)).data;
    return fromCall({ name, input: call ? JSON.stringify(call.arguments) : code });
  }
  const isCell = PYTHON_TAG.test(language) || (!language && END_LINE.test(code));
  return isCell ? { kind: "cell", code: code.replace(END_LINE, "") } : undefined;
}

function fromCall({ id: call, name, input }: Omit<ToolCall, "id"> & { id?: string }): Action {
  const code = name === RUN_PYTHON ? z.object({ code: z.string() }).safeParse(jsonIn(input)).data?.code : undefined;
  return code === undefined
    ? { kind: "tool", call, name, input }
    : { kind: "cell", call, code: code.replace(END_LINE, "") };
}
