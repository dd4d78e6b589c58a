export { type Coroutine as Lane, race as runLanes, TICK, within } from "../abort.ts";
