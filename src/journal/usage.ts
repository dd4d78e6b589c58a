export { totalUsage, usageFor } from "./state.ts";
