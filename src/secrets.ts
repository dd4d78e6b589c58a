export type Redact = (text: string) => string;

const SECRET_NAME = /(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASS|PASSWD|PASSWORD|PASSPHRASE|CREDENTIALS?|WEBHOOK)(_|$)/i;
const SETTING_NAME = /(PATH|FILE|DIR|HOME|PYTHON|VERSION|MODEL|NAME|CLIENT|_URL|_URI|ENDPOINT)$/i;
/** Masking anything shorter would garble ordinary words and numbers. */
const SHORTEST = 6;

/** The values that are secret: by their variable's name, or because they stand in `.env` and are no plain setting. */
export function secretsIn(env: NodeJS.ProcessEnv, dotenv: Record<string, string>): string[] {
  const named = Object.entries(env).filter(([name]) => SECRET_NAME.test(name) && !/(PATH|FILE|DIR)$/i.test(name));
  const kept = Object.entries(dotenv).filter(([name]) => SECRET_NAME.test(name) || !SETTING_NAME.test(name));
  return [...named, ...kept].map(([, value]) => value ?? "");
}

const OWN_CREDENTIAL =
  /^(((AZURE_)?OPENAI|ANTHROPIC|CODEX|CLAUDE_CODE|E2B|KAGGLE|NIGHTFIT_SSH)_\w+|MLFLOW_TRACKING_(PASSWORD|TOKEN))$/i;

/** The variables that a config names in `keyEnv`. */
export const keyVariables = new Set<string>();

/** The environment for another program: without the credentials of nightfit's services, unless its command names one. */
export function withoutKeys(command = ""): Record<string, string> {
  const named = new Set(command.match(/\w+/g));
  const isKept = (name: string) => named.has(name) || !(OWN_CREDENTIAL.test(name) || keyVariables.has(name));
  return Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value = ""]) => (isKept(name) ? [[name, value]] : [])),
  );
}

export function redactor(secrets: string[]): Redact {
  // Output is masked line by line, so each line of a key file counts as a secret.
  const parts = secrets.flatMap((secret) => secret.split(/\r?\n/)).filter((part) => part.length >= SHORTEST);
  const longestFirst = [...new Set(parts)].sort((a, b) => b.length - a.length);
  return (text) => longestFirst.reduce((masked, secret) => masked.replaceAll(secret, "[secret]"), text);
}
