import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scoring } from "./nightfit.ts";
import { waitFor } from "./plain.ts";

/** A script that notes each time it starts, and then waits until the test lets it score. It needs a host without a sandbox. */
export function gated(folder, score = 0.5) {
  const [starts, open] = [join(folder, "starts"), join(folder, "open")];
  const pids = () => (existsSync(starts) ? readFileSync(starts, "utf8").split("\n").slice(0, -1).map(Number) : []);
  const code = `import os, time
print("before")
with open("${starts}", "a") as file: print(os.getpid(), file=file)
while not os.path.exists("${open}"): time.sleep(0.05)
print("after")`;
  return {
    reply: scoring(score, code),
    pids,
    started: (count = 1) => waitFor(() => pids().length >= count, "the script to start"),
    open: () => writeFileSync(open, ""),
  };
}
