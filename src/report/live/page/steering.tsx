import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Steer } from "../../../journal/events.ts";
import { Card } from "../../shared/parts.tsx";
import type { RunProps, RunView } from "../api.ts";
import { steer } from "./client.ts";

const HINTS_SHOWN = 5;
const SAID_FOR = 6000;

/** Sends a request, and keeps for a while what there is to say of it. */
function useSteering(run: string): [string, (request: Steer, done?: string) => Promise<boolean>] {
  const [said, say] = useState({ text: "" });
  useEffect(() => {
    const timer = setTimeout(() => said.text && say({ text: "" }), SAID_FOR);
    return () => clearTimeout(timer);
  }, [said]);
  const send = async (request: Steer, done = ""): Promise<boolean> => {
    try {
      await steer(run, request);
      say({ text: done });
      return true;
    } catch (error) {
      say({ text: (error as Error).message });
      return false;
    }
  };
  return [said.text, send];
}

export function Controls({ night: { run, status, best } }: { night: RunView }): VNode {
  const [said, send] = useSteering(run);
  const dialog = useRef<HTMLDialogElement>(null);
  const paused = status === "Paused";
  const finish = (): void => {
    dialog.current?.close();
    void send({ kind: "finish" }, "Finishing…");
  };
  return (
    <div class="actions">
      <span class="note" role="status">
        {said}
      </span>
      <button type="button" onClick={() => send({ kind: paused ? "unpause" : "pause" })}>
        {paused ? "Go on" : "Pause"}
      </button>
      <button type="button" onClick={() => dialog.current?.showModal()}>
        Finish now
      </button>
      <dialog ref={dialog} aria-labelledby="finish">
        <h2 id="finish">Finish now?</h2>
        {best ? (
          <p>This ends the running attempts, and makes the results from the best so far.</p>
        ) : (
          <p class="failed">No attempt has a score yet, so the night would end without a model.</p>
        )}
        <div class="actions">
          <button type="button" onClick={() => dialog.current?.close()}>
            Keep searching
          </button>
          <button type="button" class="main" onClick={finish}>
            Finish
          </button>
        </div>
      </dialog>
    </div>
  );
}

/** What is happening, and the person's say in it. */
export function Now({ night, pick }: RunProps): VNode {
  const { run, running, news, hints, records, rows, searching, hintOutlook } = night;
  const [said, send] = useSteering(run);
  const [text, setText] = useState("");
  const hint = async (event: Event): Promise<void> => {
    event.preventDefault();
    setText("");
    if (!(await send({ kind: "hint", text }, hintOutlook))) setText(text);
  };
  return (
    <Card title="Now">
      <ul class="now">
        {running.map(({ id, idea, since, skipped }) => (
          <li key={id}>
            <button type="button" class="plain clip" title={idea} onClick={() => pick(id)}>
              <span class="running">#{id}</span> {idea}
            </button>
            <span class="note number">{since}</span>
            <button
              type="button"
              class="small"
              aria-label={`Skip attempt ${id}`}
              disabled={skipped || !searching}
              onClick={() => send({ kind: "skip", attempt: id })}
            >
              {skipped ? "Skipping" : "Skip"}
            </button>
          </li>
        ))}
        {news.map((line, index) => (
          <li key={`news ${index}`}>{line}</li>
        ))}
        {hints.slice(-HINTS_SHOWN).map(({ text, state }, index) => (
          <li key={`hint ${index}`}>
            <q class="clip" title={text}>
              {text}
            </q>
            <span class="note">{state}</span>
          </li>
        ))}
        {records.length > 0 && <li class="note lead">The latest records, {night.scoring}</li>}
        {records.map((id) => (
          <li key={`record ${id}`}>
            <button type="button" class="plain clip" title={rows[id - 1].idea} onClick={() => pick(id)}>
              <span class="note">#{id}</span> {rows[id - 1].idea}
            </button>
            <span class="number">{rows[id - 1].score}</span>
          </li>
        ))}
      </ul>
      {hintOutlook && (
        <form class="hint" onSubmit={hint}>
          <input
            aria-label="A hint for the next prompt"
            placeholder="A hint for the next prompt"
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
          />
          <button type="submit" class="main" disabled={!text.trim()}>
            Send
          </button>
        </form>
      )}
      <p class="note" role="status">
        {said}
      </p>
    </Card>
  );
}
