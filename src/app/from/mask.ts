// Finds the credentials that people leave in their code. A name alone is not enough for `key` and `token`, which
// ordinary training code uses for columns and words.

export const MASK = "[secret]";

const SURELY =
  "passw(?:or)?d|passphrase|pwd|secret|credential|(?:api|access|account|private)[_-]?key|(?:access|auth|api|hf|refresh|sas)[_-]?token|authorization";
const MAYBE = "key|token|auth|pass|login|sig|dsn";
/** Up to the value, from a name that ends in one of these words: `name = `, `"name": `, `["name"] = `, `name: str = ` or `("name", `. */
const named = (words: string) =>
  String.raw`(?:${words})(?:s|_?(?:key|id|str|value|\d+))?(?:["']?\]?(?:: ?str)?[ \t]*(?:=(?!=)|:)|(?<=(?:getenv|environ\.\w+|putenv|\.set)\(["'][\w.]{1,80})["'],)\s*\(?\s*`;
const STRING = String.raw`[rbfu]{0,2}(?<quote>"""|'''|"|')(?<value>(?:\\.|(?!\k<quote>)[^\\\n])+)\k<quote>`;

const looksRandom = (value: string): boolean => /^[\w+/=.:-]{16,}$/.test(value) && /\d\D+\d\D+\d/.test(value);
const always = (): boolean => true;
/** `{password}` and `$TOKEN` stand for a value that is kept elsewhere. */
const isLiteral = (value: string): boolean => !/^(\{.*\}|\$\{?\w+\}?|\[secret\])$/.test(value);

const PATTERNS: [string, string, (value: string) => boolean][] = [
  [String.raw`-----BEGIN [A-Z ]*PRIVATE KEY-----(?<value>[\s\S]*?)-----END`, "", always],
  [named(SURELY) + STRING, "i", always],
  [named(MAYBE) + STRING, "i", looksRandom],
  [String.raw`(?:login|auth\w{0,20})\(\s*${STRING}`, "i", looksRandom],
  [String.raw`auth\w{0,20}(?:\s*=\s*)?\(\s*["'][^"'\n]*["'],\s*${STRING}`, "i", always],
  // Addresses, connection strings, headers and shell lines.
  [String.raw`://[^\s/:@"']*:(?<value>[^\s/"']+)@`, "", always],
  [
    String.raw`[?&;"' ](?:${SURELY}|token|key|sig)=(?<value>[^\s&;"']+)(?<=["'][^"'\n]{0,500})(?<=(?:[?&;]|(?:pwd|password)=)[^\s"']*)(?=[^"'\n]*["'])`,
    "i",
    (value) => !/[()]/.test(value),
  ],
  [String.raw`\b(?:Bearer|Basic) (?<value>[\w+/=.-]{16,})`, "", always],
  [String.raw`^[ \t]*(?:[!%#]|export ).*?(?:${SURELY}|token|key)\w*=(?<value>[^\s"']+)`, "im", always],
  [
    String.raw`^[ \t]*[!%].*(?:--(?:${SURELY}|token|key)|login|%env \w*(?:${SURELY}|token|key)\w*) +(?<value>[^\s"'-]\S*)`,
    "im",
    always,
  ],
  [String.raw`#.*?\b(?:${SURELY}|token|key)(?::| is) *(?<value>(?=\S*\d)\S{6,})`, "i", always],
  // Keys that say whose they are.
  [
    String.raw`\b(?<value>(?:sk-|hf_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|dapi|AIza|eyJ)(?=[\w.-]*[\dA-Z])(?![a-z\d_]*_[a-z\d]{1,12}\b)[\w.-]{20,}|A[KS]IA[A-Z\d]{16})`,
    "",
    always,
  ],
  [String.raw`(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?<value>[\w/-]+)`, "", always],
];

/** The code with each credential replaced where it stands, so that it still parses. */
export function maskCredentials(code: string): string {
  let masked = code;
  for (const [source, flags, isSecret] of PATTERNS) {
    const pieces: string[] = [];
    let from = 0;
    for (const { groups, indices } of masked.matchAll(new RegExp(source, `gd${flags}`))) {
      const [value, span] = [groups?.value, indices?.groups?.value];
      if (!value || !span || !isLiteral(value) || !isSecret(value)) continue;
      pieces.push(masked.slice(from, span[0]), MASK);
      from = span[1];
    }
    masked = pieces.join("") + masked.slice(from);
  }
  return masked;
}
