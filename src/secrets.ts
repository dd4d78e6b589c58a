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

export function redactor(secrets: string[]): Redact {
  // Output is masked line by line, so each line of a key file counts as a secret.
  const parts = secrets.flatMap((secret) => secret.split(/\r?\n/)).filter((part) => part.length >= SHORTEST);
  const longestFirst = [...new Set(parts)].sort((a, b) => b.length - a.length);
  return (text) => longestFirst.reduce((masked, secret) => masked.replaceAll(secret, "[secret]"), text);
}
