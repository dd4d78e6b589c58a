// MLflow's REST API: the calls, and what it answers.

import { unescape as decode } from "node:querystring";
import type { Readable } from "node:stream";
import { type Dispatcher, request } from "undici";
import { z } from "zod";
import { UserFault } from "../faults.ts";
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

const runSchema = z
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

const pageSchema = z.object({ runs: z.array(runSchema).default([]), next_page_token: z.string().optional() });

const experimentSchema = z.object({
  experiment: z.object({ experiment_id: z.string(), lifecycle_stage: z.string() }),
});

const SILENCE_MS = 60_000;

/** `url` holds no credentials and no trailing slash, so it may be shown. */
export interface Server {
  url: string;
  authorization?: string;
  workspace?: string;
}

export interface Artifact {
  name: string;
  size: number;
  open(): Readable;
}

export interface Point {
  key: string;
  value: number;
  timestamp: number;
  step: number;
  /** The logged model that it is also about. */
  model_id?: string;
}

export type Pairs = Record<string, string>;
export type Status = "RUNNING" | "FINISHED" | "FAILED" | "KILLED";

/** Moves the credentials out of a URL, or takes them from MLflow's usual variables, and the workspace too. */
export function serverAt(address: string): Server {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new UserFault("MLflow's address must start with http:// or https://. Correct it, or use --mlflow auto.");
  }
  const { MLFLOW_TRACKING_USERNAME: user, MLFLOW_TRACKING_PASSWORD: password, MLFLOW_TRACKING_TOKEN } = process.env;
  const fromUrl = url.username && decode(`${url.username}:${url.password}`);
  const basic = fromUrl || (user && password && `${user}:${password}`);
  const bearer = MLFLOW_TRACKING_TOKEN ? `Bearer ${MLFLOW_TRACKING_TOKEN}` : undefined;
  return {
    url: `${url.origin}${url.pathname}`.replace(/\/+$/, ""),
    authorization: basic ? `Basic ${Buffer.from(basic).toString("base64")}` : bearer,
    workspace: process.env.MLFLOW_WORKSPACE?.trim() || undefined,
  };
}

/** An experiment's runs in some `view`, or the server's first page. */
export function linkTo({ url, workspace }: Server, experiment: string | undefined, view: Pairs = {}): string {
  if (experiment === undefined) return url;
  const query = String(new URLSearchParams({ ...view, ...(workspace && { workspace }) }));
  return `${url}/#/experiments/${encodeURIComponent(experiment)}/runs${query && `?${query}`}`;
}

/** Whether the server itself takes and gives these files. */
export function isProxied({ artifactUri }: Pick<Run, "artifactUri">): boolean {
  return artifactUri.startsWith("mlflow-artifacts:");
}

/** The part of MLflow's REST API that nightfit uses. No call is retried here. */
export class Client {
  readonly #server: Server;
  readonly #signal: AbortSignal;

  constructor(server: Server, signal: AbortSignal) {
    this.#server = server;
    this.#signal = signal;
  }

  async version(): Promise<string> {
    const { status, text } = await this.#exchange("GET", "version");
    if (status !== 200 || !/^\d[\w.]*$/.test(text)) throw new Refusal(status, text);
    return text;
  }

  /** The id of the experiment, which is made or restored if need be. A deleted one keeps its name taken. */
  async experiment(name: string): Promise<string> {
    const query = new URLSearchParams({ experiment_name: name });
    const found = await this.call("GET", `experiments/get-by-name?${query}`).catch((error) => {
      if (!(error instanceof Refusal && error.code === "RESOURCE_DOES_NOT_EXIST")) throw error;
    });
    if (!found) {
      // Tells MLflow 3 that this is model training, not language-model tracing.
      const tags = keyValueList({ "mlflow.experimentKind": "custom_model_development" });
      const made = await this.call("POST", "experiments/create", { name, tags });
      return z.object({ experiment_id: z.string() }).parse(made).experiment_id;
    }
    const { experiment_id, lifecycle_stage } = experimentSchema.parse(found).experiment;
    if (lifecycle_stage === "deleted") await this.call("POST", "experiments/restore", { experiment_id });
    return experiment_id;
  }

  /** Deleted runs too. */
  async search(experiment: string, filter: string): Promise<Run[]> {
    const query = { experiment_ids: [experiment], filter, run_view_type: "ALL", max_results: 1000 };
    const runs: Run[] = [];
    let page_token: string | undefined;
    do {
      const page = pageSchema.parse(await this.call("POST", "runs/search", { ...query, page_token }));
      runs.push(...page.runs);
      page_token = page.next_page_token;
    } while (page_token);
    return runs;
  }

  async create(experiment: string, name: string, start: number, tags: Pairs): Promise<Run> {
    const body = { experiment_id: experiment, run_name: name, start_time: Math.round(start), tags: keyValueList(tags) };
    return z.object({ run: runSchema }).parse(await this.call("POST", "runs/create", body)).run;
  }

  async get(id: string): Promise<Run> {
    return z.object({ run: runSchema }).parse(await this.call("GET", `runs/get?run_id=${id}`)).run;
  }

  /** MLflow stores the params, then the metrics, then the tags. */
  async log(run: Run, batch: { params?: Pairs; metrics?: Point[]; tags?: Pairs }): Promise<void> {
    // A fraction in a time would silently drop the rest of the batch.
    const metrics = batch.metrics?.map((point) => ({ ...point, timestamp: Math.round(point.timestamp) }));
    const body = { run_id: run.id, params: keyValueList(batch.params), metrics, tags: keyValueList(batch.tags) };
    await this.call("POST", "runs/log-batch", body);
  }

  async update(run: Run, status: Status, end?: number): Promise<void> {
    await this.call("POST", "runs/update", { run_id: run.id, status, end_time: end && Math.round(end) });
  }

  async change(run: Run, action: "delete" | "restore"): Promise<void> {
    await this.call("POST", `runs/${action}`, { run_id: run.id });
  }

  async upload(run: Pick<Run, "id" | "artifactUri">, { name, size, open }: Artifact): Promise<void> {
    const proxied = isProxied(run);
    // Where the store is not proxied, the route of MLflow's own pages has the server write there. It takes no empty file.
    if (!proxied && size === 0) return;
    const path = proxied
      ? `api/2.0/mlflow-artifacts/artifacts${new URL(run.artifactUri).pathname}/${encodeURIComponent(name).replaceAll("%2F", "/")}`
      : `ajax-api/2.0/mlflow/upload-artifact?${new URLSearchParams({ run_uuid: run.id, path: name })}`;
    const headers = { "content-type": "application/octet-stream", "content-length": String(size) };
    const body = size ? open() : undefined;
    await this.#send(proxied ? "PUT" : "POST", path, headers, body).finally(() => body?.destroy());
  }

  call(method: Dispatcher.HttpMethod, path: string, body?: object): Promise<unknown> {
    const headers = body && { "content-type": "application/json" };
    return this.#send(method, `api/2.0/mlflow/${path}`, headers, JSON.stringify(body));
  }

  async #send(method: Dispatcher.HttpMethod, path: string, headers?: Pairs, body?: string | Readable) {
    const { status, text } = await this.#exchange(method, path, headers, body);
    // A proxy's login or maintenance page often comes with 200.
    const answer = status < 300 ? jsonIn(text || "{}") : undefined;
    if (answer === undefined) throw new Refusal(status, text);
    return answer;
  }

  async #exchange(method: Dispatcher.HttpMethod, path: string, headers?: Pairs, body?: string | Readable) {
    const { url, authorization, workspace } = this.#server;
    const response = await request(`${url}/${path}`, {
      method,
      headers: { ...headers, authorization, "x-mlflow-workspace": workspace },
      body,
      signal: this.#signal,
      headersTimeout: SILENCE_MS,
      bodyTimeout: SILENCE_MS,
    });
    return { status: response.statusCode, text: await response.body.text() };
  }
}

export function keyValueList(pairs: Pairs = {}): { key: string; value: string }[] {
  return Object.entries(pairs).map(([key, value]) => ({ key, value }));
}
