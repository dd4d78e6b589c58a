import { scratch } from "../../support/basics.ts";
import { startE2b } from "../../support/e2b/server.ts";
import { hostContract } from "../contract.ts";

hostContract("e2b", async (env) => {
  const { config, stop } = await startE2b(scratch(), env);
  // The contract looks into the workdir, so here all sandboxes share one.
  return { config: { ...config, workdir: scratch() }, stop };
});
