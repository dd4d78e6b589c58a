// The live page starts here. The files of this folder run in the browser.
import { render, type VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { RunPage } from "./run.tsx";
import { RunList } from "./runs.tsx";

/** The address ends in `#nights`, or in `#run=RUN` with `&attempt=N` once one is picked. */
function App({ first }: { first: string }): VNode {
  const [hash, setHash] = useState(location.hash);
  const pending = useRef<number>();
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);

  const place = new URLSearchParams(hash.slice(1));
  if (place.has("nights")) return <RunList />;
  const run = place.get("run") ?? first;
  // Picking an attempt is no step in the history. Browsers limit these calls, so a held key makes only one.
  const pick = (attempt: number): void => {
    const from = location.hash;
    const to = `#${new URLSearchParams({ run, attempt: String(attempt) })}`;
    setHash(to);
    clearTimeout(pending.current);
    // A link that was followed meanwhile wins.
    pending.current = window.setTimeout(() => location.hash === from && history.replaceState(null, "", to), 200);
  };
  return <RunPage key={run} run={run} picked={Number(place.get("attempt")) || undefined} move={pick} />;
}

const page = document.getElementById("page");
if (page) render(<App first={page.dataset.run ?? ""} />, page);
