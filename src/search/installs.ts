import { PACKAGE_OF_IMPORT } from "../chat/reply/packages.ts";
import { isPlainRequirement, requirementName } from "../host/requirements.ts";

/** Any plain requirement, none, or only the packages listed. */
export type InstallPolicy = "on" | "off" | string[];

export function allowed(policy: InstallPolicy, requirements: string[]): string[] {
  if (policy === "off") return [];
  const listed = (text: string): boolean =>
    policy === "on" || policy.map(requirementName).includes(requirementName(text));
  return requirements.filter((text) => isPlainRequirement(text) && listed(text));
}

/** The import that a crash was for, with its package where that is known. */
export function missingImport(output: string): { module: string; requirement: string | undefined } | undefined {
  const module = output.slice(-2000).match(/^ModuleNotFoundError: No module named '(\w+)'/m)?.[1];
  return module ? { module, requirement: PACKAGE_OF_IMPORT.get(module) } : undefined;
}

export function policyInWords(policy: InstallPolicy): string {
  if (policy === "off" || policy.length === 0) return "No other package can be installed.";
  const which = policy === "on" ? "another package" : `one of ${policy.join(", ")}`;
  return `To use ${which}, put \`pip install NAME\` in a bash block before the script (plain names and versions only).`;
}
