export { withAskServices as withParts } from "./ask.ts";
