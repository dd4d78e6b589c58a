// What MLflow answers, parsed once.
import { z } from "zod";
import { jsonIn } from "../text.ts";

/** The server answered, but not with success. `code` is MLflow's own, where MLflow itself answered. */
export class Refusal extends Error {
  readonly status: number;
  readonly code: string | undefined;

  constructor(status: number, body: string) {
    const error = errorSchema.safeParse(jsonIn(body)).data;
    const words = error?.message ?? (/^\s*</.test(body) ? "a web page, not MLflow's API" : body);
    super(`it answered ${status}: ${words.replace(/[\s\p{Cc}]+/gu, " ").slice(0, 200)}`);
    this.status = status;
    this.code = error?.error_code;
  }
}

/** The server will not do this, however often it is asked. */
export function isFinal(error: unknown): error is Refusal {
  return error instanceof Refusal && [400, 403, 404, 405, 413].includes(error.status);
}

const errorSchema = z.object({ error_code: z.string(), message: z.string() });

export const tagsSchema = z
  .array(z.object({ key: z.string(), value: z.string().default("") }))
  .default([])
  .transform((tags): Partial<Record<string, string>> => Object.fromEntries(tags.map(({ key, value }) => [key, value])));

export const runSchema = z
  .object({
    info: z.object({ run_id: z.string(), artifact_uri: z.string(), status: z.string(), lifecycle_stage: z.string() }),
    data: z.object({ tags: tagsSchema, metrics: z.array(z.unknown()).default([]) }),
    inputs: z.object({ dataset_inputs: z.array(z.unknown()).optional() }).optional(),
    outputs: z.object({ model_outputs: z.array(z.object({ model_id: z.string() })).optional() }).optional(),
  })
  .transform(({ info, data, inputs, outputs }) => ({
    id: info.run_id,
    artifactUri: info.artifact_uri,
    running: info.status === "RUNNING",
    deleted: info.lifecycle_stage === "deleted",
    tags: data.tags,
    hasMetrics: data.metrics.length > 0,
    hasDataset: Boolean(inputs?.dataset_inputs?.length),
    models: outputs?.model_outputs?.map(({ model_id }) => model_id) ?? [],
  }));

export type Run = z.infer<typeof runSchema>;

export const pageSchema = z.object({ runs: z.array(runSchema).default([]), next_page_token: z.string().optional() });

export const experimentSchema = z.object({
  experiment: z.object({ experiment_id: z.string(), lifecycle_stage: z.string() }),
});
