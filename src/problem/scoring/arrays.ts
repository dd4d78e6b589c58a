export * from "../../arrays.ts";
