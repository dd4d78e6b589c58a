import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { inspectImage } from "../../../src/data/files/image.ts";
import { PYTHON, scratch } from "../../support/basics.ts";
import { png } from "../../support/images.ts";

const folder = scratch();
execFileSync(
  PYTHON,
  [
    "-c",
    `from PIL import Image
image = Image.effect_noise((40, 30), 60).convert("RGB")
for name in "png jpg gif webp bmp tiff pnm".split(): image.save("a." + name)
image.save("tagged.jpg", comment=b"\\xff\\xda\\xff\\xd9")
image.save("progressive.jpg", progressive=True)`,
  ],
  { cwd: folder },
);
const read = (name) => readFileSync(join(folder, name));

test.each(["png", "jpg", "gif", "webp", "bmp", "tiff", "pnm"])("Pillow's %s is known by its content", (format) => {
  expect(inspectImage(read(`a.${format}`))).toMatchObject({ format, width: 40, height: 30 });
});

test("a picture is the same under other tags or compression", () => {
  expect(inspectImage(read("tagged.jpg")).picture).toEqual(inspectImage(read("a.jpg")).picture);
  expect(inspectImage(png(1, 1, "a note")).picture).toEqual(inspectImage(png(1, 1)).picture);
  expect(inspectImage(png(1, 2)).picture).not.toEqual(inspectImage(png(1, 1)).picture);
});

test("an image that is cut short anywhere in its pixels is unreadable", () => {
  const names = fc.constantFrom("a.png", "a.jpg", "tagged.jpg", "progressive.jpg", "a.webp", "a.bmp");
  fc.assert(
    fc.property(names, fc.nat(), (name, at) => {
      const whole = read(name);
      expect(inspectImage(whole)).toBeDefined();
      expect(inspectImage(whole.subarray(0, at % (whole.length - 20)))).toBeUndefined();
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("no damage makes it throw or hang", () => {
  const damage = fc.array(fc.tuple(fc.nat(700), fc.constantFrom(0, 1, 0xda, 0xff)), { maxLength: 8 });
  fc.assert(
    fc.property(fc.constantFrom("a.png", "a.jpg"), damage, (name, changes) => {
      const bytes = read(name);
      for (const [at, byte] of changes) bytes[at] = byte;
      expect([undefined, name.slice(2)]).toContain(inspectImage(bytes)?.format);
    }),
    { seed: 1, numRuns: 500 },
  );
});
