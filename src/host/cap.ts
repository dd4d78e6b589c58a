export { CAP, MOST_BYTES, withinCap } from "./host.ts";
