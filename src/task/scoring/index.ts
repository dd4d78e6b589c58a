export { blend, cannotHelp, type Entrant, type Member, mix } from "./blend.ts";
export { type Board, makeBoard, type Predictions } from "./board.ts";
export { applyRule, chooseRule, type Rule } from "./rule.ts";
export { compare, type Scores, scoreAttempt } from "./score.ts";
export { type Gap, scoreSealed, sealedGap, tripsGuard } from "./sealed.ts";
export { ALWAYS, foldRows, makeSplit, SEALED, type Split, sealedRows } from "./split.ts";
export { weakest } from "./weakest.ts";
