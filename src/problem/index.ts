export type { ReadOptions } from "../data/table/types.ts";
export { loadDataset } from "./dataset.ts";
export { readRows } from "./new-rows.ts";
export { readDataset } from "./read-dataset.ts";
export type * from "./types.ts";
