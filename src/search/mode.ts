export type { Mode } from "./night.ts";
