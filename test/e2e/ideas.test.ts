import { expect, onTestFinished, test } from "vitest";
import { talking } from "../support/talk.ts";
import { startWebhook } from "../support/webhook.ts";

const block = (title, code) => `\`\`\`python\n# ${title}\n${code}\n# end\n\`\`\`\n`;
const wrapped = (base, top = "") => `${top}from nightfit_lib import ${base} as base
def fit(X, y, context):
    return base.fit(X, y, context)
def predict(model, X, context):
    return base.predict(model, X, context)`;

test("two messages carry a look, a question, an import, a repair and features, and the model has them all", async () => {
  const replies = [
    "Question for the user: Is the code known in advance?\n\n" +
      block("look: codes", "print('longest', X['code'].str.len().max(), 'of', len(X))") +
      block("idea: linear", wrapped("builtin_linear")) +
      block(
        "idea: digits",
        "def features(X):\n    return X.assign(size=X['kode'].map(lambda s: s[4] + s[3]).astype(float))",
      ),
    block(
      "idea: digits",
      "# from: 3\ndef features(X):\n    return X.assign(size=X['code'].map(lambda s: s[4] + s[3]).astype(float))",
    ) +
      block("look: errors", "print('shape', oof[1].shape)") +
      block("idea: on top", wrapped("attempt_1")),
  ];
  const hook = await startWebhook();
  onTestFinished(hook.stop);
  const user = await talking(replies, { notify: hook.url });
  // Only the code's last two digits, read backwards, tell the target.
  const digits = (i) => String(100 + ((i * 37) % 97)).slice(1);
  const rows = Array.from(
    { length: 300 },
    (_, i) => `k${i % 7}-${digits(i)}x,${(i * 13) % 17},${[...digits(i)].reverse().join("")}.5\n`,
  );
  user.write("train.csv", `code,a,y\n${rows.join("")}`);
  const flags = [
    "--target",
    "y",
    "--keep",
    "code",
    "--metric",
    "rmse",
    "--builtin",
    "off",
    "--messages",
    "2",
    "--out",
    "run",
  ];
  const { code, all } = await user.nightfit("run", "train.csv", ...flags);

  expect(code, all).toBe(0);
  expect(user.statuses().slice(0, 5), all).toEqual(["scored", "scored", "failed", "scored", "scored"]);
  expect(user.model.prompts[1]).toMatch(
    /longest 6 of 255[\s\S]*Attempt 1 \(linear\): rmse[\s\S]*Attempt 3 \(digits\).*kode/,
  );
  expect(all).toMatch(/Look 1 .*codes\n.*longest 6 of 255/);
  expect(user.read("run/looks/002/output.txt")).toBe("shape (255,)\n");
  expect(JSON.stringify(hook.calls)).toContain("Is the code known in advance?");
  const { attempts, sealed } = user.summary();
  expect(attempts[4].score).toBeCloseTo(attempts[0].score, 6);
  expect(sealed.score).toBeLessThan(attempts[0].score / 3);
});
