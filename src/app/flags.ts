export { readFlags } from "../config/values.ts";
