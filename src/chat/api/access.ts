import { UserFault } from "../../faults.ts";
import type { ApiChatConfig } from "./config.ts";

const USUAL = {
  openai: { url: "https://api.openai.com/v1", urlEnv: "OPENAI_BASE_URL", keyEnvs: ["OPENAI_API_KEY"] },
  azure: { url: undefined, urlEnv: "AZURE_OPENAI_ENDPOINT", keyEnvs: ["AZURE_OPENAI_API_KEY"] },
  anthropic: {
    url: "https://api.anthropic.com",
    urlEnv: "ANTHROPIC_BASE_URL",
    keyEnvs: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
  },
} as const;

/** Where a chat's requests go, and with which key. */
export interface Access {
  url: string;
  /** The maker's own service, as against a compatible server. */
  official: boolean;
  key: string | undefined;
  keyEnv: string;
}

const read = (variable: string) => process.env[variable]?.trim() || undefined;

export function accessOf(name: string, config: ApiChatConfig): Access {
  const usual = USUAL[config.kind];
  const url = (config.baseUrl ?? read(usual.urlEnv) ?? usual.url)?.replace(/\/+$/, "");
  if (!url || !URL.canParse(url)) {
    throw new UserFault(`Chat "${name}" has no valid address. Set its baseUrl, or ${usual.urlEnv}.`);
  }
  const official = url === usual.url;
  const keyEnv = config.keyEnv || (usual.keyEnvs.find(read) ?? usual.keyEnvs[0]);
  const key = config.keyEnv === false ? undefined : read(keyEnv);
  if (!key && config.keyEnv !== false && (official || config.keyEnv || config.kind === "azure")) {
    throw new UserFault(`Chat "${name}" has no key. Set ${keyEnv} in the environment or in .env.`);
  }
  return { url, official, key, keyEnv };
}
