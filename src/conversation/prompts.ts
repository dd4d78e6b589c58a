import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Handlebars from "handlebars";
import { errorMessage, UserFault } from "../faults.ts";
import { shipped } from "../paths.ts";

const OPENING = ["goal", "data", "metric", "better", "host", "installs", "attemptTime"] as const;
const LIMITS = ["mostIdeas", "mostLooks", "canLook", "lookSeconds", "lookCharacters"] as const;
const REQUEST = ["timeLeft", "ideas", "first", "look", "last"] as const;
const RESULT = ["attempt", "idea", "time", "output", "idleGpu"] as const;

/** Each prompt file, with the variables that it may use. */
const VARIABLES = {
  "opening-script": [...OPENING, "tag", "choices"],
  "opening-verified": [...OPENING, "forecast", "regression", "builtin", "several", "weighted", ...LIMITS],
  "scored-script": [...RESULT, "metric", "score", "standing"],
  "scored-verified": [
    ...RESULT,
    "metric",
    "score",
    "spread",
    "foldTime",
    "versusBest",
    "versusParent",
    "lossVersusParent",
    "facts",
    "logLoss",
    "blendGain",
    "blendShare",
    "weakest",
  ],
  failed: [...RESULT, "reason"],
  again: ["cut", "fragment", "repeatOf", "verified"],
  look: ["idea", "ok", "output"],
  dropped: ["dropped"],
  standings: ["builtIn", "leader", "best", "blend", "shared", "running"],
  hint: ["hint", "question"],
  ledger: ["ledger", "best"],
  script: ["attempt", "script", "params"],
  draft: ["first"],
  improve: ["parent", "best", "builtin"],
  repair: ["parent"],
  combine: ["parent", "other"],
  plan: REQUEST,
  write: ["plan", "runTime", ...REQUEST],
  from: ["earlier", "baseline", "score", "ideas"],
  "from-adapt": ["script", "verified"],
  "from-repair": ["parent", "script"],
} as const;

type Variables = Record<string, readonly string[]>;

export interface Templates<Of extends Variables> {
  render<Name extends keyof Of & string>(
    name: Name,
    values: Record<Of[Name][number], string | number | boolean>,
  ): string;
}

export type Prompts = Templates<typeof VARIABLES>;

export function loadPrompts(ownFolder: string, instructions = ""): Prompts {
  return loadTemplates(VARIABLES, ownFolder, instructions);
}

/**
 * Reads the shipped prompts and the user's own. A mistake in one is found here, and not at 3 AM when it is first used.
 * Any of them may use `instructions`, the text of NIGHTFIT.md.
 */
export function loadTemplates<Of extends Variables>(of: Of, ownFolder: string, instructions: string): Templates<Of> {
  const own = existsSync(ownFolder) ? readdirSync(ownFolder) : [];
  const templates = new Map(
    Object.entries(of).map(([name, variables]) => {
      const file = own.includes(`${name}.md`) ? join(ownFolder, `${name}.md`) : shipped("prompts", `${name}.md`);
      return [name, compile(file, [...variables, "instructions"])];
    }),
  );
  return {
    render: (name, values) =>
      templates
        .get(name)?.({ instructions, ...values })
        .trim() ?? "",
  };
}

function compile(file: string, variables: readonly string[]): Handlebars.TemplateDelegate {
  try {
    const program = Handlebars.parse(readFileSync(file, "utf8"));
    const visitor = new Handlebars.Visitor();
    visitor.PathExpression = ({ original }) => {
      if ([...variables, "if", "unless"].includes(original)) return;
      throw new Error(`there is no variable ${original}. This prompt has ${variables.join(", ")}.`);
    };
    visitor.accept(program);
    return Handlebars.compile(program, { strict: true, noEscape: true });
  } catch (error) {
    throw new UserFault(`${file}: ${errorMessage(error).split("\n")[0]}`);
  }
}
