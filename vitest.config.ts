import { defineConfig } from "vitest/config";

/** Those that need only Node, and no build. */
const UNIT = [
  "test/ask/reply.test.ts",
  "test/chat/{api,reply}/*.test.ts",
  "test/chat/browser/{banners,config,markdown}.test.ts",
  "test/conversation/*.test.ts",
  "test/config/*.test.ts",
  "test/host/requirements.test.ts",
  "test/{journal,search}/*.test.ts",
  "test/project/{docs,imports}.test.ts",
  "test/problem/metric.test.ts",
  "test/tracking/artifacts.test.ts",
  "test/problem/scoring/{blend,score,split}.test.ts",
];
const SLURM = ["test/host/slurm/{contract,queue,slurm.slow}.test.ts"];
const SLOW = ["test/**/*.slow.test.ts"];

const project = (name: string, include: string[], exclude: string[] = []) => ({
  extends: true as const,
  test: { name, include, exclude },
});

export default defineConfig({
  test: {
    projects: [
      project("unit", UNIT),
      project("system", ["test/**/*.test.ts"], [...UNIT, ...SLURM, ...SLOW]),
      project("slow", SLOW, SLURM),
      project("slurm", SLURM),
    ],
    testTimeout: 180_000,
    hookTimeout: 180_000,
    // One more than CI has cores, since many tests mostly wait for a page or a host.
    maxWorkers: 3,
    reporters: ["default", ["json", { outputFile: ".cache/test-report.json" }]],
  },
});
