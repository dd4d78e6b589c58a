import prettyMs from "pretty-ms";
import type { Chat, Tool } from "../chat/chat.ts";
import { knownTurns } from "../conversation/exchange.ts";
import type { Role } from "../conversation/state.ts";
import { fenced } from "../markdown.ts";
import { hostInWords } from "../search/feedback.ts";
import { mustAnswer } from "./budget.ts";
import type { AskContext } from "./context.ts";
import type { Outgoing } from "./events.ts";
import type { Description } from "./kernel-session.ts";
import { inWords, recap, resultInWords, stepImages } from "./recap.ts";
import { RUN_PYTHON } from "./reply.ts";
import type { Item, Step, Turn } from "./state.ts";

const IMAGE_AS_CHARACTERS = 8000;
const MOST_IMAGES = 4;

const PYTHON: Tool = {
  name: RUN_PYTHON,
  description: "Runs one cell in the Jupyter kernel, which keeps its state, and returns what the cell shows.",
  schema: { type: "object", properties: { code: { type: "string" } }, required: ["code"] },
};

/** The tools that a chat is given through its API. Any other is told of them in words. */
export function toolsFor({ toolbox }: AskContext, chat: Chat, role: Role): Tool[] | undefined {
  return chat.takesTools && role === "coder" ? [PYTHON, ...toolbox.tools] : undefined;
}

/** The next message. A conversation is told only what it does not know, and a fresh one what still matters. */
export function compose(
  context: AskContext,
  to: { turn: number; chat: Chat; role: Role },
  description: Description,
): Outgoing {
  const { state } = context.journal;
  const { timeline } = state;
  const planner = to.role === "planner";
  const native = toolsFor(context, to.chat, to.role) !== undefined;
  const offer = [native ? RUN_PYTHON : "", ...context.toolbox.tools.map(({ name }) => name)].join(" ");
  const known = knownTurns(state, { role: to.role, chat: to.chat.name }, characters);
  const last = known[0]?.offer === offer ? known.at(-1) : undefined;

  const news = timeline.slice(last?.told ?? 0);
  const isOwn = (item: Item): boolean => "turn" in item && item.turn === last?.id;
  const own = news.filter((item): item is Step => item.kind === "step" && isOwn(item));
  // A new question and its plan are told as they stand, and other conversations' work before them in short.
  const others = news.filter((item) => !isOwn(item));
  const start = others.findLastIndex(({ kind }) => kind !== "question" && kind !== "plan" && kind !== "lost") + 1;
  const parts = [
    `nightfit message ${to.turn} (conversation ${state.id})`,
    last ? "" : opening(context, description, planner, native),
    ...own.map((step) => (step.action.call ? "" : resultInWords(context, step))),
    start > 0 ? recap(context, others.slice(0, start)) : "",
    ...others.slice(start).map((item) => inWords(context, item)),
    context.prompts.render("ask-next", {
      planner,
      cut: !planner && timeline.at(-1)?.kind === "cut",
      last: mustAnswer(state),
    }),
  ];
  const latest = state.steps.filter((step) => step.turn === state.steps.at(-1)?.turn && news.includes(step));
  return {
    fresh: !last,
    prompt: parts.filter(Boolean).join("\n\n"),
    results: own.flatMap((step) =>
      step.action.call ? { id: step.action.call, text: resultInWords(context, step) } : [],
    ),
    images: planner || !to.chat.takesImages ? [] : latest.flatMap(stepImages).slice(0, MOST_IMAGES),
    offer,
  };
}

function characters({ prompt, results, reply, images }: Turn): number {
  return JSON.stringify([prompt, results, reply]).length + images.length * IMAGE_AS_CHARACTERS;
}

function opening(context: AskContext, { data, files }: Description, planner: boolean, native: boolean): string {
  const { host, budget } = context.journal.state;
  const { install, toolbox } = context;
  const listed = toolbox.tools.map(({ name, description, schema }) =>
    JSON.stringify(planner ? { name, description } : { name, description, arguments: schema }),
  );
  return context.prompts.render("ask-opening", {
    ...{ planner, native, data, files },
    host: host ? hostInWords(host) : "",
    installs: install !== "off" && install.length > 0,
    only: Array.isArray(install) ? install.join(", ") : "",
    cellTime: prettyMs(Math.min(budget.attemptTime, budget.time), { verbose: true, unitCount: 2 }),
    tools: native || listed.length === 0 ? "" : fenced(listed.join("\n")),
  });
}
