import { createHash, createHmac } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { quote } from "shell-quote";
import { errorMessage, UserFault } from "../../faults.ts";
import type { Progress } from "../../progress.ts";
import type { Hop } from "./route.ts";

export interface KnownKey {
  type: string;
  key: string;
  revoked: boolean;
}

function matches(patterns: string, name: string): boolean {
  if (patterns.startsWith("|1|")) {
    const [salt = "", hash] = patterns.slice(3).split("|");
    return createHmac("sha1", Buffer.from(salt, "base64")).update(name).digest("base64") === hash;
  }
  const hits = patterns.split(",").filter((pattern) => {
    const literal = pattern.replace(/^!/, "").replace(/[^\w*?]/g, "\\$&");
    return new RegExp(`^${literal.replace(/\*+/g, ".*").replaceAll("?", ".")}$`, "i").test(name);
  });
  return hits.length > 0 && !hits.some((pattern) => pattern.startsWith("!"));
}

/** The keys that the text of a known_hosts file holds for a name. */
function keysFor(text: string, name: string): KnownKey[] {
  return text.split("\n").flatMap((line) => {
    const words = line.trim().split(/\s+/);
    const marker = words[0]?.startsWith("@") ? words.shift() : undefined;
    const [patterns = "", type, key] = words;
    if (!type || !key || patterns.startsWith("#") || marker === "@cert-authority") return [];
    return matches(patterns, name) ? [{ type, key, revoked: marker === "@revoked" }] : [];
  });
}

/** Accepts and records a host's first key, and refuses any other, as OpenSSH's `accept-new` does. */
export class KnownHosts {
  /** Holds a run to the first key even where the file cannot keep it. */
  private accepted = new Map<string, KnownKey>();

  constructor(private progress: Progress) {}

  keys(hop: Hop): (KnownKey & { file?: string })[] {
    const recorded = hop.knownHosts
      .filter((file) => existsSync(file))
      .flatMap((file) => keysFor(readFileSync(file, "utf8"), hop.knownAs).map((key) => ({ ...key, file })));
    const accepted = this.accepted.get(hop.knownAs);
    return accepted ? [...recorded, accepted] : recorded;
  }

  check(hop: Hop, blob: Buffer): void {
    const key = blob.toString("base64");
    const print = `SHA256:${createHash("sha256").update(blob).digest("base64").replace(/=+$/, "")}`;
    const known = this.keys(hop);
    const revoked = known.find((entry) => entry.revoked && entry.key === key);
    if (revoked) throw new UserFault(`The host key of ${hop.knownAs} is revoked in ${revoked.file}. Use another host.`);
    if (known.some((entry) => entry.key === key)) return;
    const [file = ""] = hop.knownHosts;
    const old = known.find((entry) => !entry.revoked);
    if (old) {
      const path = process.platform === "win32" ? `"${old.file ?? file}"` : quote([old.file ?? file]);
      throw new UserFault(
        `The host key of ${hop.knownAs} has changed, to ${print}.\n` +
          `If the host was rebuilt, accept it with: ssh-keygen -R "${hop.knownAs}" -f ${path}`,
      );
    }
    const type = blob.toString("latin1", 4, 4 + blob.readUInt32BE(0));
    this.accepted.set(hop.knownAs, { type, key, revoked: false });
    try {
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      const unended = existsSync(file) && /[^\n]$/.test(readFileSync(file, "utf8"));
      appendFileSync(file, `${unended ? "\n" : ""}${hop.knownAs} ${type} ${key}\n`, { mode: 0o600 });
      this.progress.notice(`First connection to ${hop.knownAs}: recorded its host key ${print} in ${file}.`);
    } catch (error) {
      this.progress.notice(
        `Accepted the host key ${print} of ${hop.knownAs} for this run only: ${errorMessage(error)}`,
      );
    }
  }
}
