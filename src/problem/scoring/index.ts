export type { Predictions } from "../metrics/catalog.ts";
export { applyRule, type Rule } from "../outputs/rule.ts";
export { blend, cannotHelp, type Entrant, type Member, mix } from "./blend.ts";
export { type Evaluation, makeEvaluation } from "./evaluation.ts";
export { chooseRule, compare, crossAnswers, type Scores, scoreAttempt, scoreRows } from "./score.ts";
export { type Gap, scoreSealed, sealedGap, tripsGuard } from "./sealed.ts";
export { knowsAnswers, sharpestFold } from "./shuffled.ts";
export { ALWAYS, fitCount, foldRows, makeSplit, SEALED, type Split, sealedRows, singleSplit } from "./split.ts";
export { weakest } from "./weakest.ts";
