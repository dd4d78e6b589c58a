import { expect, test } from "vitest";
import { scratch } from "../support/basics.ts";
import { soak } from "./soak.ts";

test("a short night under random faults loses nothing and does nothing twice", async () => {
  const { faults } = await soak(scratch(), { seed: 1, attempts: 24, faults: 8 });
  expect(faults).toContain("controller killed");
  expect(faults.length).toBeGreaterThan(3);
}, 600_000);
