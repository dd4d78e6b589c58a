export { isHalted } from "./chat.ts";
