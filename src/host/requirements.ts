const NAME = "[a-z0-9](?:[a-z0-9._-]*[a-z0-9])?";
const CLAUSE = "(?:===?|~=|!=|[<>]=?) *[0-9][a-z0-9.*+!]*";
const PLAIN = new RegExp(`^${NAME}(?:\\[${NAME}(?:, *${NAME})*\\])?(?: *${CLAUSE}(?: *, *${CLAUSE})*)?$`, "i");
/** pip takes a name that ends like this for a file. */
const ARCHIVE = /\.(whl|zip|egg|tar|tgz|tbz|txz|tlz|tar\.(gz|bz2|xz|lz|lzma|zst))(\[|$| |[<>=!~])/i;

/** A name with extras and versions at most: no URL, option or path. */
export function isPlainRequirement(text: string): boolean {
  return text.length <= 200 && PLAIN.test(text) && !ARCHIVE.test(text);
}

/** The distribution's name, normalised as in `HostInfo.packages`. */
export function requirementName(text: string): string {
  return (/^[\w.-]*/.exec(text.trim())?.[0] ?? "").replace(/[-_.]+/g, "-").toLowerCase();
}

/** Why these cannot be installed, if any is not plain. */
export function requirementsFault(requirements: string[]): string | undefined {
  const bad = requirements.find((text) => !isPlainRequirement(text));
  return bad === undefined ? bad : `"${bad}" is not a plain requirement. Give a package's name and version only.`;
}
