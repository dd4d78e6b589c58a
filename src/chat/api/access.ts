import { UserFault } from "../../faults.ts";
import type { ApiChatConfig } from "./config.ts";

export const MAKERS = {
  openai: {
    url: "https://api.openai.com/v1",
    origin: /^https:\/\/(\w+\.)?api\.openai\.com$/,
    urlEnv: "OPENAI_BASE_URL",
    keyEnvs: ["OPENAI_API_KEY"],
  },
  azure: {
    url: undefined,
    origin: /^https:\/\/[\w-]+\.((openai|cognitiveservices|services\.ai)\.azure|api\.cognitive\.microsoft)\.(com|us)$/,
    urlEnv: "AZURE_OPENAI_ENDPOINT",
    keyEnvs: ["AZURE_OPENAI_API_KEY"],
  },
  anthropic: {
    url: "https://api.anthropic.com",
    origin: /^https:\/\/api\.anthropic\.com$/,
    urlEnv: "ANTHROPIC_BASE_URL",
    keyEnvs: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
  },
} as const;

/** Where a chat's requests go, and with which key. */
export interface Access {
  url: string;
  /** The maker's own service, as against a compatible server. */
  official: boolean;
  /** The maker's variables, such as its organisation and custom headers, may go to this address. */
  trusted: boolean;
  key: string | undefined;
  /** The variable that the key is read from, if any. */
  keyEnv: string | undefined;
  /** What to do when the key is refused. */
  keyAdvice: string;
}

const read = (variable: string) => process.env[variable]?.trim() || undefined;

/** Whether the maker's key belongs at this address: it is the maker's, or the one in the maker's variable. */
export function takesMakersKey(kind: ApiChatConfig["kind"], url: string): boolean {
  // The path counts, since a gateway's tenants share its host.
  const root = (address = "") => URL.parse(address)?.href.replace(/(\/openai)?(\/v1)?\/*$/, "");
  return MAKERS[kind].origin.test(new URL(url).origin) || root(url) === root(read(MAKERS[kind].urlEnv));
}

export function resolveAccess(name: string, config: ApiChatConfig): Access {
  const maker = MAKERS[config.kind];
  const url = (config.baseUrl ?? read(maker.urlEnv) ?? maker.url)?.replace(/\/+$/, "");
  if (!url || !URL.canParse(url)) {
    throw new UserFault(`Chat "${name}" has no valid address. Set its baseUrl, or ${maker.urlEnv}.`);
  }
  const official = maker.origin.test(new URL(url).origin);
  const trusted = config.keyEnv !== false && takesMakersKey(config.kind, url);
  const usual = maker.keyEnvs.find(read) ?? maker.keyEnvs[0];
  const keyEnv = config.keyEnv || (trusted ? usual : undefined);
  const key = keyEnv && read(keyEnv);
  if (keyEnv && !key && (official || config.keyEnv || config.kind === "azure")) {
    throw new UserFault(`Chat "${name}" has no key. Set ${keyEnv} in the environment or in .env.`);
  }
  const keyAdvice = keyEnv
    ? `Set ${keyEnv} to a key that may use this model.`
    : `It was sent no key, not even ${usual}. Put its key in .env, and name that variable in the chat's keyEnv.`;
  return { url, official, trusted, key, keyEnv, keyAdvice };
}
