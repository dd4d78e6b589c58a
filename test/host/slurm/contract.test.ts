import { scratch } from "../../support/basics.ts";
import { startSlurm } from "../../support/slurm.ts";
import { hostContract } from "../contract.ts";

hostContract("slurm", (env) => startSlurm(scratch(), { env }));
