import fc from "fast-check";
import { expect, test } from "vitest";
import { isPlainRequirement, requirementName } from "../../src/host/requirements.ts";

test.each([
  ["Scikit_Learn", "scikit-learn"],
  ["torch==2.4.0+cu121", "torch"],
  ["dask[array,dataframe]>=2024.1, <2026", "dask"],
  ["ruamel.yaml ~= 0.18", "ruamel-yaml"],
  ["numpy==2.*", "numpy"],
])("%s is plain", (text, name) => {
  expect(isPlainRequirement(text)).toBe(true);
  expect(requirementName(text)).toBe(name);
});

test.each(["", ".", "-e", "--pre", "./a", "a/b", "a.whl", "a.tar.gz[x]", "a @ file:///a", "a;b", "a b", "a\n", "a=="])(
  "%j is not",
  (text) => expect(isPlainRequirement(text)).toBe(false),
);

test("a plain requirement never holds an option, a path or shell syntax", () => {
  const unit = fc.constantFrom(..."ab1.-_[],=<>/:@;$` \n");
  fc.assert(
    fc.property(fc.string({ unit, maxLength: 8 }), (text) => !isPlainRequirement(text) || !/^\W|[/:@;$`\n]/.test(text)),
    { seed: 1, numRuns: 3000 },
  );
});
