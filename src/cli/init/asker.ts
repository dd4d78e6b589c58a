import * as prompts from "@clack/prompts";
import { UserFault } from "../../faults.ts";

/** The person has pressed Ctrl-C. */
export class Cancelled extends Error {}

export interface Question {
  message: string;
  /** What Enter takes, and what is taken with no terminal. Without one an answer is needed. */
  usual?: string;
  /** Shown in grey until something is typed. */
  example?: string;
  /** Returns the answer as it is to be written, or throws a UserFault. */
  read?(answer: string): string;
}

function answered<T>(answer: T): Exclude<T, symbol> {
  if (typeof answer === "symbol") throw new Cancelled();
  return answer as Exclude<T, symbol>;
}

/** Gets each answer from its flag, else from the person, else takes the usual one. */
export class Asker {
  private readonly asked = new Set<string>();

  constructor(
    private readonly flags: Record<string, unknown>,
    readonly interactive: boolean,
  ) {}

  async text(flag: string, { message, usual, example, read = String }: Question): Promise<string> {
    this.asked.add(flag);
    const taken = (typed = ""): string => {
      const answer = typed.trim() || usual;
      if (answer === undefined)
        throw new UserFault(this.interactive ? "This needs an answer." : `${message} Add --${flag}.`);
      return answer && read(answer);
    };
    if (flag in this.flags || !this.interactive) return taken(this.flags[flag] as string | undefined);
    const validate = (typed: string | undefined): string | undefined => {
      try {
        return void taken(typed);
      } catch (error) {
        if (error instanceof UserFault) return error.message;
        throw error;
      }
    };
    return taken(
      answered(await prompts.text({ message, placeholder: usual || example, defaultValue: usual, validate })),
    );
  }

  /** `choices` gives each value's label. The first is the usual one. */
  async choice(flag: string, message: string, choices: [value: string, label: string][]): Promise<string> {
    if (flag in this.flags || !this.interactive) return String(this.flags[flag] ?? choices[0][0]).trim();
    return answered(await prompts.select({ message, options: choices.map(([value, label]) => ({ value, label })) }));
  }

  /** A flag whose question never came up would be dropped in silence. */
  refuseUnasked(flags: Record<string, string>): void {
    const [flag, need] = Object.entries(flags).find(([name]) => name in this.flags && !this.asked.has(name)) ?? [];
    if (flag) throw new UserFault(`--${flag} needs ${need}. Add that, or leave --${flag} out.`);
  }

  /** With no terminal, the answer is no. */
  async confirm(flag: string, message: string): Promise<boolean> {
    if (flag in this.flags || !this.interactive) return this.flags[flag] === true;
    return answered(await prompts.confirm({ message }));
  }
}
