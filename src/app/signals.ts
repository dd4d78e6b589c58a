import { spawn } from "node:child_process";
import type { Progress } from "../progress.ts";

/** npm passes a Ctrl-C on as well as the terminal does, so two that close together are one. */
const ECHO = 300;

/** The first Ctrl-C goes to the finish, the second gives the finish up, and the third exits at once. */
export function watchSignals(progress: Progress): { interrupt: AbortSignal; abandon: AbortSignal } {
  const [interrupt, abandon] = [new AbortController(), new AbortController()];
  let last = 0;
  const onSignal = (): void => {
    if (Date.now() - last < ECHO) return;
    last = Date.now();
    if (abandon.signal.aborted) process.exit(130);
    if (interrupt.signal.aborted) {
      abandon.abort();
      return;
    }
    progress.notice("Finishing now. Ctrl-C again leaves the finish to `nightfit resume`.");
    interrupt.abort();
  };
  process.on("SIGINT", onSignal).on("SIGTERM", onSignal);
  // A closed terminal is no reason to end the night.
  process.on("SIGHUP", () => {}).on("uncaughtException", (error) => abandon.abort(error));
  return { interrupt: interrupt.signal, abandon: abandon.signal };
}

/** 2147483649 is ES_CONTINUOUS with ES_SYSTEM_REQUIRED. */
const STAY_AWAKE = [
  "$q = [char]34",
  "$call = '[DllImport(' + $q + 'kernel32.dll' + $q + ')] public static extern uint SetThreadExecutionState(uint flags);'",
  "(Add-Type -Name Power -MemberDefinition $call -PassThru)::SetThreadExecutionState(2147483649)",
  "[Console]::In.ReadToEnd()",
].join("; ");
const WHY = ["--what=sleep:idle", "--who=nightfit", "--why=A run is in progress"];
const INHIBITORS: Partial<Record<NodeJS.Platform, string[]>> = {
  darwin: ["caffeinate", "-i", "cat"],
  linux: ["systemd-inhibit", ...WHY, "--no-ask-password", "cat"],
  win32: ["powershell", "-NoProfile", "-NonInteractive", "-Command", STAY_AWAKE],
};

/** Keeps the computer awake while this process lives: the inhibitor ends when our end of its pipe does. */
export function keepAwake(): void {
  const [program, ...args] = INHIBITORS[process.platform] ?? [];
  // Either way Ctrl-C does not reach it. PowerShell exits at once if it is detached.
  const apart = process.platform === "win32" ? { windowsHide: true } : { detached: true };
  if (program) spawn(program, args, { stdio: ["pipe", "ignore", "ignore"], ...apart }).on("error", () => {});
}
