import parseDuration from "parse-duration";
import { z } from "zod";
import { errorMessage } from "../../faults.ts";
import type { Setback } from "../chat.ts";
import type { Access } from "./access.ts";

/** What the errors of both SDKs share. An error in mid-stream has no status. */
const sdkError = z.object({
  status: z.number().optional().catch(undefined),
  headers: z.instanceof(Headers).optional().catch(undefined),
  code: z.unknown().optional(),
  type: z.unknown().optional(),
  error: z.unknown().optional(),
  cause: z.unknown().optional(),
});

/** Most of these come as a 429, like a rate limit, but no wait within a night clears them. */
const NO_CREDIT = new RegExp(
  "insufficient_quota|billing_(error|hard_limit|not_active|unavailable)|credit[ _]balance|organization_on_hold" +
    "|spend(ing)?[ _](limit|cap)|usage_limit_exceeded|reached your .{0,30}usage limits|budget[ _](has been )?exceeded",
  "i",
);
const TOO_LONG = /context[ _](length|size|window)|prompt is too long|request[ _]too[ _]large/i;
const BAD_KEY = /authentication_error|(invalid|incorrect|valid)[ _]api[ _]key|api key not valid/i;
const NEVER_LEFT = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|CONNECT_TIMEOUT|CERT/;

export interface Failure {
  status: number | undefined;
  /** One line for the person, without the key. */
  said: string;
  /** The same with the error's codes and body, to match against. A gateway may pass on another maker's. */
  clues: string;
  headers: Headers | undefined;
}

export function parseFailure(error: unknown, access: Access): Failure {
  const { status, headers, code, type, cause, error: body } = sdkError.safeParse(error).data ?? {};
  let root = cause;
  while (root instanceof Error && root.cause) root = root.cause;
  const reason = root ? ` (${sdkError.safeParse(root).data?.code ?? errorMessage(root)})` : "";
  const whole = `${errorMessage(error)}${reason}`;
  const line = (access.key ? whole.replaceAll(access.key, "[key]") : whole).replace(/[\s\p{Cc}]+/gu, " ");
  // OpenRouter gives the status of a mid-stream error as its code.
  const known = status ?? (typeof code === "number" && code >= 400 ? code : undefined);
  return { status: known, said: line.slice(0, 300), clues: `${line} ${code} ${type} ${JSON.stringify(body)}`, headers };
}

export function isBadKey({ status, clues }: Failure): boolean {
  return status === 401 || (status === 400 && BAD_KEY.test(clues));
}

export function badKeyText(name: string, access: Access, { said }: Failure): string {
  return `Chat "${name}" was refused: ${said}\n${access.keyAdvice}`;
}

/** What a failed request means for the night. `begun` says that some of the reply had come. */
export function toSetback(
  failure: Failure,
  context: { name: string; access: Access; fresh: boolean; begun: boolean },
): Setback {
  const { status, said, clues } = failure;
  const { name, access, fresh, begun } = context;
  const sent = begun ? "yes" : status || NEVER_LEFT.test(clues) ? "no" : "unknown";
  const says = (what: string, fix?: string) =>
    ({ sent, text: `Chat "${name}" ${what}: ${said}${fix ? `\n${fix}` : ""}` }) as const;

  if (!status && /redirects to another server/.test(clues)) {
    return {
      kind: "blocked",
      ...says("was not sent on", "If you trust that server, make it the baseUrl."),
      sent: "no",
    };
  }
  if (status === 402 || NO_CREDIT.test(clues)) {
    return { kind: "blocked", ...says("is out of credit", "Add credit or raise the account's spending limit.") };
  }
  if (isBadKey(failure) || status === 403)
    return { kind: "blocked", badKey: true, sent, text: badKeyText(name, access, failure) };
  // Before the limits: OpenAI answers 429 to a request that no wait would make small enough.
  if (status === 413 || TOO_LONG.test(clues)) {
    if (!fresh) return { kind: "lost", ...says("has no room left in this conversation") };
    const fix = "Give the model a larger context, or lower maxTokens.";
    return { kind: "blocked", ...says("has no room for even a first message", fix) };
  }
  const until = resetTime(failure);
  if (status === 429 || /rate_limit/.test(clues) || (status && status >= 500 && until)) {
    return { kind: "limit", until, ...says("asks to wait") };
  }
  if (status === 404) return { kind: "blocked", ...says("was not found", "Check its model and baseUrl.") };
  if (status === 400 || status === 422) {
    // Servers word an overflow in many ways, so try a fresh conversation before calling the person.
    if (!fresh) return { kind: "lost", ...says("refused this conversation") };
    return { kind: "blocked", ...says("refused the request", "Check its settings in the config.") };
  }
  return { kind: "down", ...says(begun ? "broke off its reply" : "is unavailable") };
}

function resetTime({ headers, clues }: Failure): number | null {
  const now = Date.now();
  const after = headers?.get("retry-after") ?? "";
  const worded = clues.match(/(?:try again in|retry after|retry in) ((?:[\d.]+ ?[a-z]+)+)/i)?.[1];
  const waits = [
    Number.parseFloat(headers?.get("retry-after-ms") ?? ""),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - now,
    (worded && parseDuration(worded)) || Number.NaN,
  ];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? null : now + Math.max(0, Math.ceil(wait));
}
