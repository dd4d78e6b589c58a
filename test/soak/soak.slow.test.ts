import { expect, test } from "vitest";
import { scratch } from "../support/basics.ts";
import { soak } from "./soak.ts";

test("a short night under random faults loses nothing and does nothing twice", async () => {
  const { faults } = await soak(scratch(), { seed: 1, attempts: 40, faults: 12 });
  expect(faults).toContain("controller killed");
  expect(faults.length).toBeGreaterThan(6);
}, 600_000);
