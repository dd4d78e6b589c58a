// What a reply holds for this run: which of its scripts are new, and what each starts from.

import { isFeatures } from "../candidates/feature-trials.ts";
import { importedAttempts } from "../candidates/imports.ts";
import type { Reply } from "../chat/chat.ts";
import { readScripts, type Script } from "../chat/reply/ideas.ts";
import { readReply } from "../chat/reply/read.ts";
import type { Dropped, Idea, Move, Reading } from "../journal/events.ts";
import { type Attempt, isScored, type RunState } from "../journal/state.ts";
import { writtenCode } from "../validate/library.ts";
import { baselineMove } from "./given.ts";

/** What one reply may hold in verified mode. */
export const MOST = { ideas: 8, looks: 3 };

const FROM = /^#[ \t]*from:[ \t]*(?:attempts?[ _]?)?#?(\d+)/im;

type Code = Pick<Script, "script" | "install">;

export function classifyReply(state: RunState, { text, cut }: Pick<Reply, "text" | "cut">): Reading {
  if (state.task.mode === "verified") return classifyIdeas(state, text, cut);
  const reading = readReply(text, cut);
  const same = reading.kind === "script" && repeated(state, reading);
  return same ? { kind: "repeat", of: same.id } : reading;
}

function classifyIdeas(state: RunState, text: string, cut?: boolean): Reading {
  const { scripts, unread } = readScripts(text, cut);
  const ideas: Idea[] = [];
  const dropped: Dropped[] = [];
  for (const [index, script] of scripts.entries()) {
    const fault = faultOf(state, script, ideas);
    if (fault) dropped.push(fault);
    else ideas.push({ ...script, part: index + 1, move: baselineMove(state) ?? moveOf(state, script) });
  }
  dropped.push(...unread);
  if (ideas.length > 0 || dropped.length > 1) return { kind: "ideas", ideas, dropped };
  const [only] = dropped;
  if (!only) return { kind: "none" };
  if (only.why === "repeat") return { kind: "repeat", of: only.of };
  return only.why === "cut" || only.why === "fragment" ? { kind: only.why } : { kind: "ideas", ideas, dropped };
}

function faultOf(state: RunState, script: Script, taken: Idea[]): Dropped | undefined {
  const { idea, form } = script;
  const alike = taken.filter((other) => (other.form === "look") === (form === "look"));
  if (alike.some((other) => bare(other.script) === bare(script.script))) return { idea, why: "twice" };
  // The same look may see other predictions now.
  if (form === "look") return alike.length < MOST.looks ? undefined : { idea, why: "over" };
  const same = repeated(state, script);
  if (same) return { idea, why: "repeat", of: same.id };
  if (baselineMove(state) && (alike.length > 0 || isFeatures(script.script))) return { idea, why: "early" };
  return alike.length < MOST.ideas ? undefined : { idea, why: "over" };
}

/** A script builds on what it imports, or else changes or repairs the attempt in its `# from:` line. */
function moveOf(state: RunState, { script }: Script): Move {
  const [parent, other] = new Set(importedAttempts(script).filter((id) => state.attempts[id - 1]));
  if (parent) return other ? { kind: "combine", parent, other } : { kind: "improve", parent };
  const named = state.attempts[Number(script.match(FROM)?.[1]) - 1];
  if (!named) return { kind: "draft" };
  return { kind: named.outcome && !isScored(named) ? "repair" : "improve", parent: named.id };
}

function repeated(state: RunState, { script, install: wanted }: Code): Attempt | undefined {
  const code = bare(script);
  return state.written.find(
    (attempt) =>
      attempt.outcome?.status !== "stopped" &&
      // The same script is worth another run where it now names a package that it lacked.
      (isScored(attempt) || wanted.every((name) => attempt.install?.includes(name))) &&
      bare(sentCode(state, attempt)) === code,
  );
}

/** An attempt's code without all that nightfit put around it. */
export function sentCode({ turns }: RunState, { turn = 0, part, script }: Attempt): string {
  const reading = turns[turn - 1]?.reply?.reading;
  const sent = reading?.kind === "ideas" ? reading.ideas.find((idea) => idea.part === part) : undefined;
  return sent?.script ?? writtenCode(script);
}

function bare(script: string): string {
  return script.replace(/^[ \t]*(#.*)?\n|[ \t]+$/gm, "");
}
