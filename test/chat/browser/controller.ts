// A stand-in for nightfit's own process: it sends a message for each line of its input, and outlives Ctrl-C.
import { createInterface } from "node:readline";
import { createBrowserChat } from "../../../src/chat/browser/chat.ts";
import { talk } from "../../support/pages/talk.ts";
import { quiet } from "../../support/plain.ts";

const config = JSON.parse(process.argv[2]);
const chat = createBrowserChat("mine", config, { progress: quiet, evidence: config.profile });
const { say } = talk(chat);
process.on("SIGINT", () => console.log("interrupted"));
for await (const line of createInterface({ input: process.stdin })) console.log((await say(line)).kind);
await chat.close();
