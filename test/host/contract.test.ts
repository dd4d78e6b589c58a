import { join } from "node:path";
import { PYTHON, scratch } from "../support/basics.ts";
import { startSshd } from "../support/sshd.ts";
import { hostContract } from "./contract.ts";

hostContract("local", () => ({
  config: { kind: "local", workdir: join(scratch(), "it's a $(folder)"), python: PYTHON },
}));
hostContract("ssh", (env) => startSshd(scratch(), { env }));
