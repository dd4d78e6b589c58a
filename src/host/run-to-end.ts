export { runToEnd } from "./host.ts";
