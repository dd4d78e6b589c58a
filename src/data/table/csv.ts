export { csvLine } from "./rows.ts";
