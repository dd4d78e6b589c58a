import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { UserFault } from "../faults.ts";

/** The chat that a pycodei config stands for. */
export const PYCODEI = "pycodei";

const SDK_VARIABLE = /^(AZURE_)?OPENAI_[A-Z_]+$/;

export function pycodeiFolder(): string {
  return resolve(process.env.PYCODEI_CONFIG_DIR || join(homedir(), ".pycodei"));
}

export function isPycodei(content: unknown): content is Record<string, unknown> {
  const keys = Object.keys(content ?? {});
  return keys.some((key) => key === "DEPLOYMENT_NAME" || key === "PYCODEI_CLIENT" || SDK_VARIABLE.test(key));
}

/** pycodei's config.json in nightfit's keys, with the variables that it hands to OpenAI's SDK. */
export function fromPycodei(
  content: Record<string, unknown>,
  file: string,
): { settings: object; variables: Record<string, string> } {
  const kind = String(process.env.PYCODEI_CLIENT || content.PYCODEI_CLIENT || "azure")
    .trim()
    .toLowerCase();
  if (kind !== "azure" && kind !== "openai") {
    throw new UserFault(`PYCODEI_CLIENT must be azure or openai, not "${kind}". Correct the variable, or ${file}.`);
  }
  if (!content.DEPLOYMENT_NAME) throw new UserFault(`${file} has no DEPLOYMENT_NAME. Set it to the model's name.`);
  // pycodei's template holds blanks and <placeholders>.
  const variables = Object.entries(content).flatMap(([name, value]) =>
    SDK_VARIABLE.test(name) && typeof value === "string" && /^[^<]+$/.test(value) ? [[name, value]] : [],
  );
  const { OPENAI_BASE_URL, AZURE_OPENAI_ENDPOINT, ...rest } = Object.fromEntries(variables);
  // The file's address gets the file's key. It gets the environment's only as any other baseUrl would.
  const [baseUrl, keyEnv] =
    kind === "azure" ? [AZURE_OPENAI_ENDPOINT, "AZURE_OPENAI_API_KEY"] : [OPENAI_BASE_URL, "OPENAI_API_KEY"];
  const access = { baseUrl, keyEnv: rest[keyEnv] && keyEnv };
  return {
    settings: {
      chat: PYCODEI,
      chats: { [PYCODEI]: { kind, model: String(content.DEPLOYMENT_NAME), ...access } },
      steps: content.CONVERSATION_LOOP_MAX_CYCLES ?? undefined,
      mcpServers: content.mcpServers ?? undefined,
    },
    variables: rest,
  };
}
