import type { ComponentChildren, JSX, Ref, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { AttemptView, Line, RunView } from "../api.ts";
import { address, EVERY, get, usePolled } from "./client.ts";

export function Detail({ night: { run, rows, chart, scoring }, id }: { night: RunView; id: number }): VNode {
  const { value: attempt, fault } = usePolled<AttemptView>(
    `${id} ${rows[id - 1]?.status}`,
    () => get("attempt", { run, attempt: id }),
    ({ status }) => (status === "running" ? EVERY / 2 : 60 * EVERY),
  );
  if (!attempt) return <section class="card detail note">{fault ?? "Reading the attempt…"}</section>;
  const { idea, origin, facts, status, score, reason, comparisons, parent, params, changes, charts, reply } = attempt;
  const running = status === "running" || status === "queued";
  return (
    <section key={attempt.id} class="card detail" aria-label={`Attempt ${attempt.id}`}>
      <div>
        <h2>
          #{attempt.id} {idea}
        </h2>
        <p class="note">{[origin, ...facts].join(" · ")}</p>
      </div>
      <div class="verdicts">
        {score ? (
          <p>
            <span class="value">{score}</span> {chart.metric}, {scoring}
          </p>
        ) : (
          <p>
            <strong class={status}>{status}</strong> {reason}
          </p>
        )}
        {comparisons.map(({ verdict, text }) => (
          <p key={text} class={verdict}>
            {text}
          </p>
        ))}
      </div>
      {changes && changes.length > 0 && (
        <Part title={`Changes from #${parent}`} open>
          <Diff lines={changes} />
        </Part>
      )}
      {params.length > 0 && (
        <Part title={params.some(({ kind }) => kind !== "same") ? `Params, against #${parent}` : "Params"} open>
          <Diff lines={params} />
        </Part>
      )}
      <Part title={attempt.cut ? "The end of the output" : "Output"} open>
        {attempt.output ? <Output text={attempt.output} /> : <p class="note">{running ? "None yet." : "None."}</p>}
      </Part>
      {charts.length > 0 && (
        <Part title="Charts" open>
          <div class="pictures">
            {charts.map((name) => {
              const picture = address("chart", { run, attempt: attempt.id, name });
              return (
                <a key={name} href={picture} target="_blank" rel="noreferrer">
                  <img src={picture} alt={name} title={name} />
                </a>
              );
            })}
          </div>
        </Part>
      )}
      <Part title="Script" open={!changes && params.length === 0}>
        <Code>{attempt.script}</Code>
      </Part>
      {reply && (
        <Part title="The chat's reply" open={false}>
          <Code class="prose">{reply}</Code>
        </Part>
      )}
    </section>
  );
}

function Part({ title, open, children }: { title: string; open: boolean; children: ComponentChildren }): VNode {
  return (
    <details open={open}>
      <summary>{title}</summary>
      {children}
    </details>
  );
}

function Code({ box, ...rest }: JSX.HTMLAttributes<HTMLPreElement> & { box?: Ref<HTMLPreElement> }): VNode {
  // biome-ignore lint/a11y/noNoninteractiveTabindex: Safari scrolls it by keys only where it can take the focus
  return <pre ref={box} tabIndex={0} {...rest} />;
}

function Diff({ lines }: { lines: Line[] }): VNode {
  return (
    <Code class="diff">
      {lines.map(({ kind, text }, index) => {
        const Tag = kind === "added" ? "ins" : kind === "removed" ? "del" : "span";
        return (
          <Tag key={index} class={kind}>
            {text}
          </Tag>
        );
      })}
    </Code>
  );
}

/** It keeps to the last line, unless the person has scrolled up from there. */
function Output({ text }: { text: string }): VNode {
  const box = useRef<HTMLPreElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (box.current && follows.current) box.current.scrollTop = box.current.scrollHeight;
  }, [text]);
  const onScroll = (): void => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = box.current ?? {};
    follows.current = scrollHeight - scrollTop - clientHeight < 20;
  };
  return (
    <Code box={box} class="output" onScroll={onScroll}>
      {text}
    </Code>
  );
}
