import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadPrompts } from "../../src/conversation/prompts.ts";
import { apply } from "../../src/journal/fold.ts";
import { compose } from "../../src/search/compose.ts";
import { scratch } from "../support/basics.ts";
import { attemptEvents, folded } from "../support/events.ts";

function own(text) {
  const folder = scratch();
  writeFileSync(join(folder, "repair.md"), text);
  return folder;
}

test("the user's file replaces the shipped prompt, and values stay text", () => {
  expect(loadPrompts(own("Fix {{parent}}.")).render("repair", { parent: "<b>{{x}}" })).toBe("Fix <b>{{x}}.");
});

test("an unknown variable is an error at the start, even in a branch not taken", () => {
  expect(() => loadPrompts(own("{{#if parent}}a{{else}}{{parnet}}{{/if}}"))).toThrow(
    /repair\.md: .*parnet.*has parent/,
  );
});

/** A night of real prompts, with what each message carried. */
function talk(turns) {
  const state = folded([]);
  const night = { journal: { state }, prompts: loadPrompts(scratch()), install: "on", mode: { reserve: () => 0 } };
  return Array.from({ length: turns }, (_, index) => {
    const to = { id: index + 1, chat: "mine", role: "coder" };
    const composed = compose(night, to, "THE DATA");
    const history = composed.fresh ? [] : state.threads.get("coder:mine").turns;
    const size = history.reduce(
      (sum, turn) => sum + turn.prompt.length + turn.reply.text.length,
      composed.prompt.length,
    );
    const [asked, ...rest] = attemptEvents(to.id, index % 5 === 1 ? null : (index * 0.37) % 1, composed.move);
    for (const event of [{ ...asked, ...composed }, ...rest]) apply(state, { at: 0, ...event });
    return { ...composed, size, best: state.best };
  });
}

test("later messages carry only what is new", () => {
  const [first, second, third] = talk(3);
  expect(first.prompt).toMatch(/Predict y[\s\S]*THE DATA[\s\S]*F1_SCORE[\s\S]*# end/);
  expect(second.prompt).toContain("Attempt 1 reported f1 0.0000");
  expect(third.prompt).toMatch(/Attempt 2 has no score[\s\S]*KeyError[\s\S]*repair attempt 2/);
  expect(third.prompt).not.toMatch(/THE DATA|Attempt 1 reported|print\(2\)/);
});

test("a long conversation is replaced by a summary: the task, the best script, what was tried and what failed", () => {
  const turns = talk(21);
  const { prompt, fresh } = turns[20];
  expect(fresh).toBe(true);
  for (const part of ["THE DATA", turns[19].best.script, "idea 3 → 0.7400", "idea 17 → failed"])
    expect(prompt).toContain(part);
});

test("what is sent per turn does not grow over 100 turns and more", () => {
  const sizes = talk(200).map(({ size }) => size);
  expect(Math.max(...sizes.slice(100))).toBeLessThan(1.1 * Math.max(...sizes.slice(0, 60)));
});
