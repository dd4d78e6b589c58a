import { closest, distance } from "fastest-levenshtein";
import { z } from "zod";

type Schema = z.core.JSONSchema.JSONSchema;

const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** The kinds of map that a schema allows. */
function mapSchemas(schema: unknown): Schema[] {
  if (!isMap(schema)) return [];
  const { anyOf, oneOf, type } = schema as Schema;
  return (anyOf ?? oneOf)?.flatMap(mapSchemas) ?? (type === "object" ? [schema] : []);
}

/** Every key that a schema knows, as its path. NAME stands for a name of the user's. */
function pathsIn(schema: unknown): string[][] {
  return mapSchemas(schema).flatMap(({ properties = {}, additionalProperties }) => [
    ...Object.entries(properties).flatMap(([key, inner]) => [[key], ...pathsIn(inner).map((path) => [key, ...path])]),
    ...pathsIn(additionalProperties).map((path) => ["NAME", ...path]),
  ]);
}

/** The first key that has no place where it stands, and the keys that have. */
function strayIn(
  value: unknown,
  schemas: unknown[],
  at: string[] = [],
): { path: string[]; known: string[] } | undefined {
  if (!isMap(value)) return undefined;
  const all = schemas.flatMap(mapSchemas);
  const ofKind = all.filter(({ properties }) => isMap(properties?.kind) && properties.kind.const === value.kind);
  const maps = ofKind.length > 0 ? ofKind : all;
  const known = maps.flatMap(({ properties = {} }) => Object.keys(properties));
  const closed = maps.length > 0 && maps.every((map) => map.additionalProperties === false);
  for (const [key, inner] of Object.entries(value)) {
    if (closed && !known.includes(key)) return { path: [...at, key], known };
    const below = maps.map((map) => (known.includes(key) ? map.properties?.[key] : map.additionalProperties));
    const stray = strayIn(inner, below, [...at, key]);
    if (stray) return stray;
  }
  return undefined;
}

/** Says what is wrong with settings that a definition has refused. A mistyped key comes first: it often causes the rest. */
export function explain(definition: z.ZodType, settings: unknown, [issue]: z.core.$ZodIssue[]): string {
  const schema = z.toJSONSchema(definition, { io: "input" });
  const stray = strayIn(settings, [schema]);
  if (!stray) return `${issue?.path.join(".") || "the file"}: ${issue?.message}.`;
  const [key] = stray.path.slice(-1);
  const [proper] = pathsIn(schema)
    .filter((path) => path.at(-1) === key)
    .sort((a, b) => a.length - b.length);
  const moved = proper && (proper.length !== stray.path.length || proper[0] !== stray.path[0]);
  const advice = moved ? ` Did you mean ${proper.join(".")}?` : didYouMean(key, stray.known);
  return `there is no key ${stray.path.join(".")}.${advice || " docs/config.md lists the keys."}`;
}

export function didYouMean(word: string, known: string[]): string {
  const others = known.filter((name) => name !== word);
  const near = others.length > 0 ? closest(word, others) : undefined;
  return near && distance(word, near) <= Math.max(2, word.length / 3) ? ` Did you mean ${near}?` : "";
}
