/** The user's fault: the program exits 2 with this message, one or two lines that give the cause and the fix. */
export class UserFault extends Error {}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A check found nobody at the address. That may be a typo, or it may pass by itself. */
export class Unreachable extends UserFault {}
