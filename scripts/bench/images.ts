// The sealed accuracy on scikit-learn's digits as class folders of PNGs, beside logistic regression on the pixels.
// npx tsx scripts/bench/images.ts [TIME]. A short run uses embeddings only if NIGHTFIT_PYTHON has timm already.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { project } from "../../test/support/nightfit.ts";
import { PYTHON, ROOT } from "../../test/support/plain.ts";

const [time = "90s"] = process.argv.slice(2);
const folder = mkdtempSync(join(tmpdir(), "nightfit-bench-"));
const digits = (step: string, path: string) =>
  execFileSync(PYTHON, [join(ROOT, "scripts/bench/digits.py"), step, join(folder, path)], { encoding: "utf8" });
try {
  digits("write", "digits");
  const { nightfit, summary, events } = project(folder, {}, process.env);
  const { code, all } = await nightfit(
    ...`run digits --chat none --metric accuracy --time ${time} --out run`.split(" "),
  );
  if (code !== 0) throw new Error(all);
  const { sealed, attempts } = summary();
  const ideas = new Map(events("started").map(({ attempt, idea }) => [attempt, idea]));
  for (const { id, source, status, score } of attempts) {
    if (source === "builtin") console.log(`${score?.toFixed(4) ?? status}  cross-validated  ${ideas.get(id)}`);
  }
  const interval = `${sealed.low.toFixed(3)} to ${sealed.high.toFixed(3)}`;
  console.log(
    `${sealed.score.toFixed(4)}  sealed           nightfit in ${time}, ${attempts.length} attempts (${interval})`,
  );
  console.log(`${Number(digits("compare", "run")).toFixed(4)}  sealed           logistic regression on the pixels`);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
