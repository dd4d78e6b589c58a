import type { HostInfo, Slot } from "./host.ts";

/** The folds of one attempt keep about this many cores busy, so a larger host without GPUs is shared out. */
const CORES_FOR_ONE = 16;

/** Shares a machine out: by default one slot for each GPU. More slots than GPUs take turns along them. */
export function divide({ cores, memory, gpus }: HostInfo, wanted?: number): Slot[] {
  const count = wanted ?? Math.max(1, gpus.length || Math.floor(cores / CORES_FOR_ONE));
  const ways = Math.min(count, gpus.length);
  return Array.from({ length: count }, (_, slot) => ({
    cores: Math.max(1, Math.floor(cores / count)),
    memory: Math.floor(memory / count),
    gpus: [...gpus.keys()].filter((gpu) => gpu % ways === slot % ways),
  }));
}

export function hostSlots(info: HostInfo): Slot[] {
  return info.slots ?? divide(info, 1);
}

/** The host as an attempt in this slot finds it. */
export function seenFrom(info: HostInfo, { cores, memory, gpus }: Slot = hostSlots(info)[0]): HostInfo {
  return { ...info, cores, memory, gpus: gpus.map((gpu) => info.gpus[gpu]) };
}
