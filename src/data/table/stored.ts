export { storedFacts } from "../../problem/stored.ts";
