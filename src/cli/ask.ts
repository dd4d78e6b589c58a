import { startAsk } from "../app/start-ask.ts";
import { UserFault } from "../faults.ts";

const LONGEST_QUESTION = 50_000;

export function ask(question: string | undefined, given: Record<string, unknown>): Promise<number> {
  if (question?.trim() === "") throw new UserFault("The question is empty. Give one, or none for a conversation.");
  if (question && question.length > LONGEST_QUESTION) {
    throw new UserFault(
      "The question is longer than 50,000 characters. Put the bulk in a file, and give it as --data.",
    );
  }
  return startAsk(question, given);
}
