#!/usr/bin/env node
import { CommanderError } from "commander";
import { UserFault } from "../faults.ts";
import { printable } from "../text.ts";
import { program } from "./program.ts";

// A reader that has gone away must not end the run.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

let code = 0;
try {
  await program((given) => {
    code = given;
  }).parseAsync();
} catch (error) {
  if (error instanceof CommanderError) code = error.exitCode === 0 ? 0 : 2;
  // A system call that fails on a path is a folder that cannot be read or written, and its message says which.
  else if (error instanceof UserFault || (error instanceof Error && "syscall" in error && "path" in error)) {
    process.stderr.write(`nightfit: ${printable(error.message)}\n`);
    code = 2;
  } else throw error;
}
process.stdout.write("", () => process.stderr.write("", () => process.exit(code)));
