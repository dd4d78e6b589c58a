import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { Brand, Card } from "../../shared/parts.tsx";
import type { ListedRun } from "../api.ts";
import { EVERY, get, usePolled } from "./client.ts";

export function ErrorBanner({ text }: { text: string | undefined }): VNode | null {
  return text ? (
    <p class="trouble" role="alert">
      {text.replaceAll("`", "")}
    </p>
  ) : null;
}

export function RunList(): VNode {
  const { value: nights, fault } = usePolled<ListedRun[]>(
    "nights",
    () => get("nights"),
    () => 3 * EVERY,
  );
  useEffect(() => {
    document.title = "Nights · nightfit";
  }, []);
  return (
    <main>
      <Brand />
      <h1>Nights</h1>
      <ErrorBanner text={fault} />
      <Card title="The latest first" note={nights ? undefined : "Reading the runs…"}>
        <ul class="nights">
          {nights?.map(({ run, status, result, attempts, changed }) => (
            <li key={run}>
              <a href={`#${new URLSearchParams({ run })}`}>{run}</a>
              <span class={`pill ${status}`}>{status}</span>
              <span class="result">{result}</span>
              <span class="note">
                {attempts.toLocaleString("en")} attempt{attempts === 1 ? "" : "s"}
              </span>
              <span class="note number">
                {new Date(changed).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })}
              </span>
            </li>
          ))}
        </ul>
      </Card>
    </main>
  );
}
