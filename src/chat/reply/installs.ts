import { PACKAGE_OF_IMPORT } from "./packages.ts";

const PIP = /^[ \t]*(?:[#$!%][ \t]*){0,2}(?:uv |python[\d.]* -m )?pip3? install\b(.*)$/gm;
const TAKES_A_VALUE =
  /^(-[ifrect]|--(index-url|extra-index-url|find-links|requirement|editable|constraint|target|trusted-host|no-binary|only-binary))$/;

/** What the `pip install` lines in some code name. Options are dropped; whether a name may be installed is not judged. */
export function installsIn(code: string): string[] {
  return [...code.replace(/\\\n/g, " ").matchAll(PIP)].flatMap(([, rest = ""]) => {
    const command = rest.replace(/(\s#|&&|\|\||\s\d?>|;\s).*/, "");
    const words = [...command.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map((match) => match[1] ?? match[2] ?? match[0]);
    return words
      .filter((word, index) => !word.startsWith("-") && !TAKES_A_VALUE.test(words[index - 1] ?? ""))
      .map((word) => word.replace(/^[\w.-]+/, (name) => PACKAGE_OF_IMPORT.get(name) ?? name));
  });
}
