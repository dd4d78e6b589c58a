export { keepAlive } from "./heartbeat.ts";
