export type { OwnBackends as OwnParts } from "./wiring.ts";
