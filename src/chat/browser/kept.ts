export { saveSelectors as keepSelectors } from "./config.ts";
