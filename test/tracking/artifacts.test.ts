import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { resultArtifacts } from "../../src/tracking/artifacts.ts";
import { scratch } from "../support/basics.ts";

test("a file opens to the size that was listed, also where that is nothing", async () => {
  const folder = scratch();
  const write = (name, content) => writeFileSync(join(folder, name), content, { flag: "a" });
  write("summary.json", "{}");
  write("submission.csv", "");
  const files = await resultArtifacts(folder);
  for (const { name } of files) write(name, "written later");
  expect(await Promise.all(files.map(({ open }) => text(open())))).toEqual(["{}", ""]);
});
