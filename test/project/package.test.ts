import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { PYTHON, ROOT, scratch } from "../support/basics.ts";
import { scoring } from "../support/nightfit.ts";

const exec = promisify(execFile);

const PROGRAM = `import { type Chat, resume, run, UserFault } from "nightfit";

const prompts: string[] = [];
const chat: Chat = {
  name: "own",
  check: async () => [],
  send: async ({ text }) => ({ kind: "reply", text: ${JSON.stringify(scoring("0.@"))}.replace("@", \`\${prompts.push(text)}\`) }),
  recover: async () => ({ kind: "lost", text: "Not known.", sent: "unknown" }),
  close: async () => {},
};
const first = await run({ goal: "Predict y", chat, iterations: 1, mlflow: "off" });
const second = await resume(first.folder, { chat, iterations: 1 });
const refused = await run({ data: "absent.csv", target: "y" }).catch((error) => error instanceof UserFault);
console.log(JSON.stringify([first.best?.score, second.best?.score, prompts[0].includes("Predict y"), refused]));
`;

/** The files that a clone would have, with the changes that are not committed yet. */
async function repository() {
  const folder = scratch();
  const { stdout } = await exec("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: ROOT });
  for (const file of stdout.split("\0"))
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(folder, file));
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  return folder;
}

/** Builds and packs a clone. Its declared dependencies are linked: scripts/real-install.sh downloads them, which is slow. */
async function install(cwd) {
  const { stdout } = await exec("npm", ["pack", "--silent", "--pack-destination", cwd], { cwd: await repository() });
  const home = join(cwd, "node_modules/nightfit");
  mkdirSync(home, { recursive: true });
  await exec("tar", ["xzf", stdout.trim().split("\n").at(-1), "-C", home, "--strip-components=1"], { cwd });
  const { dependencies, bin } = JSON.parse(readFileSync(join(home, "package.json"), "utf8"));
  for (const name of Object.keys(dependencies)) {
    mkdirSync(dirname(join(cwd, "node_modules", name)), { recursive: true });
    symlinkSync(join(ROOT, "node_modules", name), join(cwd, "node_modules", name));
  }
  return join(home, bin.nightfit);
}

test("from npm pack, outside the checkout, the command and the typed library both work", async () => {
  const cwd = scratch();
  const env = { ...process.env, NIGHTFIT_HOME: scratch(), NIGHTFIT_PYTHON: PYTHON };
  const here = (program, ...args) => exec(program, args, { cwd, env });
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');

  const nightfit = await install(cwd);
  // The table of `npm start`.
  await here(process.execPath, join(dirname(nightfit), "demo.js"), "train.csv");

  const args = [
    "run",
    "train.csv",
    "--target",
    "diagnosis",
    "--positive",
    "malignant",
    "--iterations",
    "1",
    "--mlflow",
    "off",
    "--out",
    "run",
    "--json",
  ];
  const { stdout, stderr } = await here(nightfit, ...args);
  expect(JSON.parse(stdout)).toEqual(JSON.parse(readFileSync(join(cwd, "run/summary.json"), "utf8")));
  expect(JSON.parse(stdout)).toMatchObject({ verified: true, best: { attempt: 1 } });
  expect(stderr).toContain("report.html, notebook.ipynb");

  writeFileSync(join(cwd, "program.ts"), PROGRAM);
  const types = ["--types", "node", "--typeRoots", join(ROOT, "node_modules/@types"), "--skipLibCheck"];
  await here(join(ROOT, "node_modules/.bin/tsc"), "--strict", "--module", "nodenext", ...types, "program.ts");
  expect(JSON.parse((await here(process.execPath, "program.js")).stdout)).toEqual([0.1, 0.2, true, true]);
});
