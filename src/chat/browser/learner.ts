export { type Learnt, SetbackError as Obstacle } from "./learn.ts";
