export * from "../../problem/index.ts";
export { previewFiles } from "./preview.ts";
export { withoutCells } from "./without-cells.ts";
