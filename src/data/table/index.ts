export { loadDataset } from "./dataset.ts";
export { readRows } from "./new-rows.ts";
export { previewFiles } from "./preview.ts";
export { readDataset } from "./read-dataset.ts";
export type * from "./types.ts";
export { withoutCells } from "./without-cells.ts";
