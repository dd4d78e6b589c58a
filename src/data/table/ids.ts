export { hasIdName } from "./names.ts";
