export { blend, cannotHelp, type Entrant, type Member, mix } from "./blend.ts";
export { type Evaluation, makeEvaluation, type Predictions } from "./evaluation.ts";
export { applyRule, chooseRule, crossAnswers, type Rule } from "./rule.ts";
export { compare, type Scores, scoreAttempt, scoreRows } from "./score.ts";
export { type Gap, scoreSealed, sealedGap, tripsGuard } from "./sealed.ts";
export { knowsAnswers, sharpestFold } from "./shuffled.ts";
export { singleSplit } from "./single.ts";
export { ALWAYS, fitCount, foldRows, makeSplit, SEALED, type Split, sealedRows } from "./split.ts";
export { weakest } from "./weakest.ts";
