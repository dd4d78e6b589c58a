// The page's side of the talk with its server.
import { useEffect, useState } from "preact/hooks";
import type { Steer } from "../../../journal/events.ts";

export const EVERY = 1000;

type Query = Record<string, string | number>;

export function address(path: string, query: Query = {}): string {
  return `${path}?${new URLSearchParams(Object.entries(query).map(([key, value]) => [key, String(value)]))}`;
}

async function request(url: string, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init).catch(() => {
    throw new Error("`nightfit ui` does not answer, so this page stands still. A run goes on without it.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function get<T>(path: string, query?: Query): Promise<T> {
  return (await request(address(path, query))).json();
}

export async function steer(run: string, steer: Steer): Promise<void> {
  const headers = { "Content-Type": "application/json" };
  await request(address("steer", { run }), { method: "POST", headers, body: JSON.stringify(steer) });
}

/** Keeps a value up to date, afresh whenever `key` changes. The last good one stays through a fault. */
export function usePolled<T>(
  key: string,
  load: (last: T | undefined) => Promise<T>,
  pause: (value: T) => number,
): { value?: T; fault?: string } {
  const [result, setResult] = useState<{ value?: T; fault?: string }>({});
  useEffect(() => {
    let value: T | undefined;
    let timer: number | undefined;
    let over = false;
    const poll = async (): Promise<void> => {
      try {
        if (!document.hidden || !value) value = await load(value);
        if (!over) setResult({ value });
      } catch (error) {
        if (!over) setResult({ value, fault: (error as Error).message });
      }
      if (!over) timer = window.setTimeout(poll, value ? pause(value) : EVERY);
    };
    void poll();
    return () => {
      over = true;
      clearTimeout(timer);
    };
  }, [key]);
  return result;
}
