// `npm run schema` writes config.schema.json from the definition that validates config.yaml.
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { z } from "zod";
import { configSchema } from "../src/config/config.ts";
import { shipped } from "../src/paths.ts";
import { MEANINGS } from "./config-meanings.ts";

const unused = new Set(Object.keys(MEANINGS));

function describe(schema: unknown, path: string[]): void {
  if (typeof schema !== "object" || schema === null) return;
  const { anyOf, oneOf, properties = {}, additionalProperties } = schema as z.core.JSONSchema.JSONSchema;
  for (const inner of [...(anyOf ?? oneOf ?? []), additionalProperties]) describe(inner, path);
  for (const [key, inner] of Object.entries(properties)) {
    const name = [...path, key].join(".");
    if (!MEANINGS[name]) throw new Error(`Describe ${name} in scripts/config-meanings.ts.`);
    unused.delete(name);
    Object.assign(inner, { description: MEANINGS[name] });
    describe(inner, [...path, key]);
  }
}

export function editorSchema(): object {
  // Through JSON, since zod gives one object for all the keys of one type.
  const schema = JSON.parse(JSON.stringify(z.toJSONSchema(configSchema, { io: "input", target: "draft-7" })));
  describe(schema, []);
  if (unused.size > 0) throw new Error(`Remove ${[...unused].join(", ")} from scripts/config-meanings.ts.`);
  return { $schema: schema.$schema, title: "nightfit's config.yaml", ...schema };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  writeFileSync(shipped("config.schema.json"), `${JSON.stringify(editorSchema(), null, 2)}\n`);
}
