import { onTestFinished } from "vitest";
import { scratch } from "./basics.ts";
import { startModel } from "./model.ts";
import { apiChat, project } from "./nightfit.ts";

/** A project whose chat `api` is a scripted model. All that it starts ends with the test. */
export async function talking(script, config = {}, env = {}) {
  const model = await startModel(script);
  onTestFinished(() => model.stop());
  return {
    model,
    ...project(scratch(), { chat: "api", ...config, chats: { api: apiChat(model), ...config.chats } }, env),
  };
}
