import { UserFault } from "../faults.ts";
import type { Task } from "../journal/events.ts";

/** MLflow's database holds no longer name. */
const LONGEST_NAME = 256;

/** Refuses now what the registry would refuse in the morning. */
export function checkRegister(name: string | undefined, task: Task): void {
  if (name === undefined) return;
  if (task.mode === "script") {
    throw new UserFault(
      "--register needs verified mode: a script saves what it likes, so MLflow could not predict with it.\nGive a table's --target, or leave out --register.",
    );
  }
  // A `models:/` address could not name it.
  if (/[/:\\@?#%\p{Cc}]|^\.$|^\.\./u.test(name) || name.length > LONGEST_NAME) {
    throw new UserFault(
      `--register needs a name of up to ${LONGEST_NAME} characters with none of / \\ : @ ? # %, such as churn-model.`,
    );
  }
}
