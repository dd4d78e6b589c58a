import { UserFault } from "../../faults.ts";

/** What a folder leaves open, and one flag settles. A person at a terminal is asked instead. */
export class Doubt extends UserFault {
  constructor(
    readonly question: string,
    readonly flag: "train" | "test" | "sample" | "target" | "metric",
    readonly choices: string[],
    fix: string,
  ) {
    super(`${question}\n${fix}`);
  }
}
