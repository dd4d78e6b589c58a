// The final model in MLflow. Each finish gets a place of its own, so a registered version never changes.
import { z } from "zod";
import type { Delivery } from "../journal/events.ts";
import type { RunState } from "../journal/state.ts";
import { result } from "../report/lines.ts";
import { modelArtifacts } from "./artifacts.ts";
import { type Client, isFinal, isProxied, keyValueList, Refusal, type Run, tagsSchema } from "./client.ts";
import { pyfuncFiles } from "./pyfunc.ts";
import { finishRecord, metricKey, runKey, TAG } from "./records.ts";

const modelSchema = z
  .object({ info: z.object({ model_id: z.string(), artifact_uri: z.string(), tags: tagsSchema }) })
  .transform(({ info }) => info);
const versionSchema = z.object({ name: z.string(), version: z.string(), source: z.string() });

interface StoredModel {
  /** What `load_model` takes. */
  uri: string;
  /** Where its files are. */
  source: string;
  /** Of a logged model. */
  id?: string;
}

interface Destination {
  client: Client;
  experiment: string;
  parent: Run;
  folder: string;
}

/** Sends the model unless it is there. Safe to repeat from any point: the parent's tag comes last. */
async function storeModel(destination: Destination, state: RunState, delivery: Delivery): Promise<StoredModel> {
  const { client, parent, folder } = destination;
  // What a script saved is only files: nothing says how to predict with them.
  const loadable = delivery.blend !== null;
  const logged = loadable && isProxied(parent) ? await loggedModel(destination, state) : undefined;
  const path = state.finishes > 1 ? `model-${state.finishes}` : "model";
  const stored: StoredModel = logged
    ? { uri: `models:/${logged.model_id}`, source: logged.artifact_uri, id: logged.model_id }
    : { uri: `runs:/${parent.id}/${path}`, source: `${parent.artifactUri}/${path}` };
  if (parent.tags[TAG.model] === stored.uri) return stored;

  const ids = { run_id: parent.id, model_id: stored.id };
  for (const file of await (loadable ? pyfuncFiles(folder, ids, state.task.share) : modelArtifacts(folder))) {
    if (logged) await client.upload({ id: parent.id, artifactUri: stored.source }, file);
    else await client.upload(parent, { ...file, name: `${path}/${file.name}` });
  }
  if (logged) {
    const { model_id } = logged;
    if (!parent.models.includes(model_id)) {
      await client.call("POST", "runs/outputs", { run_id: parent.id, models: [{ model_id, step: state.finishes }] });
    }
    const scores = finishRecord(delivery, state).metrics.filter(({ key }) => key.includes(metricKey(state)));
    await client.log(parent, { metrics: scores.map((point) => ({ ...point, model_id })) });
    await client.call("PATCH", `logged-models/${model_id}`, { model_id, status: "LOGGED_MODEL_READY" });
  }
  await client.log(parent, { tags: { [TAG.model]: stored.uri } });
  return stored;
}

/** This finish's logged model, made if need be. Undefined on MLflow 2, which keeps models among a run's files. */
async function loggedModel({ client, experiment, parent }: Destination, state: RunState) {
  const filter = `source_run_id = '${parent.id}'`;
  const page = await client
    .call("POST", "logged-models/search", { experiment_ids: [experiment], filter })
    .catch((error) => {
      if (!isFinal(error)) throw error;
    });
  if (!page) return undefined;
  const { models } = z.object({ models: z.array(modelSchema).default([]) }).parse(page);
  const found = models.find(({ tags }) => tags[TAG.finishes] === String(state.finishes));
  if (found) return found;
  const tags = keyValueList({ [TAG.run]: runKey(state), [TAG.finishes]: String(state.finishes) });
  const body = { experiment_id: experiment, name: "model", source_run_id: parent.id, tags };
  return z.object({ model: modelSchema }).parse(await client.call("POST", "logged-models", body)).model;
}

/** Makes the model a version of `name` unless it is one, and gives that version's address. */
async function registerModel({ client, parent }: Destination, state: RunState, model: StoredModel, name: string) {
  const query = new URLSearchParams({ filter: `run_id = '${parent.id}'` });
  const { model_versions } = z
    .object({ model_versions: z.array(versionSchema).default([]) })
    .parse(await client.call("GET", `model-versions/search?${query}`));
  let found = model_versions.find((version) => version.name === name && version.source === model.source);
  if (!found) {
    await client.call("POST", "registered-models/create", { name }).catch((error) => {
      if (!(error instanceof Refusal && error.code === "RESOURCE_ALREADY_EXISTS")) throw error;
    });
    const description = result(state).join("\n\n");
    const body = { name, source: model.source, run_id: parent.id, model_id: model.id, description };
    const made = await client.call("POST", "model-versions/create", body);
    found = z.object({ model_version: versionSchema }).parse(made).model_version;
  }
  return `models:/${name}/${found.version}`;
}

/** Puts the run's model in MLflow, and in the registry if asked. Gives lines for the person. */
export async function publishModel(destination: Destination, state: RunState, delivery: Delivery): Promise<string[]> {
  const { register } = state.wiring;
  if (!delivery.files.includes("model")) {
    return register ? [`Nothing was registered as ${register}: the run has no model.`] : [];
  }
  const lines: string[] = [];
  try {
    const model = await storeModel(destination, state, delivery);
    lines.push(`MLflow ${delivery.blend ? "model" : "files"}: ${model.uri}`);
    if (register) lines.push(`Registered: ${await registerModel(destination, state, model, register)}`);
    return lines;
  } catch (error) {
    const gone = (error as NodeJS.ErrnoException).code === "ENOENT";
    if (!gone && !isFinal(error)) throw error;
    const what = lines.length > 0 ? `register the model as ${register}` : "take the model";
    const why = gone ? "the run's model/ folder is not whole" : (error as Refusal).message;
    return [...lines, `MLflow did not ${what}: ${why}. Once that is mended, \`nightfit resume\` tries again.`];
  }
}
