import { createHash } from "node:crypto";
import { hostname } from "node:os";
import { basename, resolve } from "node:path";
import { UserFault } from "../faults.ts";
import type { Progress } from "../progress.ts";
import { fetch, read } from "./download.ts";
import type { Billing, Host, HostFile, HostInfo, Job, JobEnd, Warming } from "./host.ts";
import { requirementsFault } from "./requirements.ts";
import type { Session } from "./session.ts";
import { divide } from "./slots.ts";
import { stopHost } from "./stop.ts";
import { Tunnel } from "./tunnel.ts";
import { dataFiles, localFiles, upload } from "./upload.ts";

/** A name that becomes one folder on the host. */
export function folderName(name: string): string {
  if (/^\.{0,2}$|[/\0]/.test(name)) throw new Error(`"${name}" cannot name a folder on a host.`);
  return name;
}

const dataStorePath = (local: string): string =>
  createHash("sha256").update(`${hostname()}:${local}`).digest("hex").slice(0, 16);

/** A host that is reached through nightfit's Python agent, whatever carries the link. */
export class AgentHost implements Host {
  private tunnels: Tunnel[] = [];

  constructor(
    readonly name: string,
    private session: Session,
    protected options: { progress: Progress; stop?: string; slots?: number; hidden: string[] },
  ) {}

  get awaySince() {
    return this.session.awaySince;
  }

  protected async ask<T>(op: string, args: object, signal: AbortSignal): Promise<T> {
    return (await this.session.call<T>(op, args, signal)).result;
  }

  async connect(signal: AbortSignal, patient = false) {
    await this.session.persist((agent) => agent.call("check", {}, signal), signal, patient);
  }

  async prepare(requirements: string[], signal: AbortSignal) {
    const refused = requirementsFault(requirements);
    if (refused) throw new UserFault(refused);
    if (!(await this.ask<boolean>("ready", { requirements }, signal))) {
      this.options.progress.doing(`Setting up Python on ${this.name}`);
    }
    return this.describe(requirements, signal);
  }

  protected async describe(requirements: string[], signal: AbortSignal): Promise<HostInfo> {
    const info = await this.ask<HostInfo>("prepare", { requirements }, signal);
    return { ...info, slots: divide(info, this.options.slots) };
  }

  async warm({ data, ...needs }: Warming, signal: AbortSignal) {
    await this.ask("warm", { ...needs, store: dataStorePath(resolve(data)) }, signal);
  }

  async install(requirements: string[], signal: AbortSignal) {
    const refused = requirementsFault(requirements);
    if (refused) return { ok: false, output: refused };
    return this.ask<{ ok: boolean; output: string }>("install", { requirements }, signal);
  }

  async useData(data: { local: string } | { remote: string }, signal: AbortSignal) {
    if ("remote" in data) return this.ask<void>("use_data", data, signal);
    const local = resolve(data.local);
    const files = dataFiles(local, this.options.hidden);
    const store = dataStorePath(local);
    await upload(this.session, { files, store, label: `Sending data to ${this.name}` }, this.options.progress, signal);
    await this.ask("use_data", { store }, signal);
  }

  async put(local: string, path: string, signal: AbortSignal) {
    const label = `Sending ${basename(local)} to ${this.name}`;
    await upload(this.session, { files: localFiles(local, path), store: null, label }, this.options.progress, signal);
  }

  async start(job: Job, signal: AbortSignal) {
    await this.submit(job, signal);
  }

  /** Gives the reason where a scheduler takes no job now. */
  protected submit(job: Job, signal: AbortSignal): Promise<string | null> {
    folderName(job.id);
    // JSON has no Infinity.
    return this.ask("start", { job: { ...job, seconds: Math.min(job.seconds, Number.MAX_SAFE_INTEGER) } }, signal);
  }

  async follow(id: string, offset: number, onOutput: (chunk: Buffer) => void, signal: AbortSignal) {
    folderName(id);
    for (let next = offset; ; ) {
      const { result: end, body } = await this.session.call<JobEnd | null>("follow", { id, offset: next }, signal);
      if (end) return end;
      next += body.length;
      onOutput(body);
    }
  }

  async cancel(id: string, signal: AbortSignal) {
    await this.ask("cancel", { id: folderName(id) }, signal);
  }

  list(folder: string, signal: AbortSignal) {
    return this.ask<HostFile[]>("listing", { folder }, signal);
  }

  read(path: string, maxBytes: number, signal: AbortSignal) {
    return read(this.session, path, maxBytes, signal);
  }

  fetch(folder: string, files: HostFile[], local: string, signal: AbortSignal) {
    return fetch(this.session, folder, files, local, signal);
  }

  async remove(paths: string[], signal: AbortSignal) {
    await this.ask("remove", { paths }, signal);
  }

  diskFree(signal: AbortSignal) {
    return this.ask<number>("disk_free", {}, signal);
  }

  billing(signal: AbortSignal) {
    return this.ask<Billing>("billing", { command: this.options.stop ?? null }, signal);
  }

  async watch(deadline: number, signal: AbortSignal) {
    const command = this.options.stop;
    if (!command) return;
    // As a span, since the host's clock may differ from this one.
    const seconds = () => (Number.isFinite(deadline) ? (deadline - Date.now()) / 1000 : null);
    await this.session.persist((agent) => agent.call("watch", { command, seconds: seconds() }, signal), signal);
  }

  async stop(signal: AbortSignal) {
    return this.options.stop ? stopHost(this.session, this.name, this.options.stop, signal) : null;
  }

  async serve(server: Parameters<Host["serve"]>[0], signal: AbortSignal) {
    folderName(server.name);
    const refused = requirementsFault(server.requirements);
    if (refused) throw new UserFault(refused);
    const tunnel = new Tunnel(this.session, server);
    this.tunnels.push(tunnel);
    return { port: await tunnel.open(signal) };
  }

  async snapshot(server: string, signal: AbortSignal) {
    await this.ask("snapshot", { name: folderName(server) }, signal);
  }

  async close() {
    await Promise.all(this.tunnels.splice(0).map((tunnel) => tunnel.close()));
    await this.session.close();
  }
}
