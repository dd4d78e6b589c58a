// The live page starts here. The files of this folder run in the browser.
import { render, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Night } from "./night.tsx";
import { Nights } from "./nights.tsx";

/** The address ends in `#nights`, or in `#run=RUN` with `&attempt=N` once one is picked. */
function App({ first }: { first: string }): VNode {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  // Picking an attempt is no step in the history. Browsers limit these calls, so a held key makes only one.
  useEffect(() => {
    const timer = setTimeout(() => hash !== location.hash && history.replaceState(null, "", hash), 200);
    return () => clearTimeout(timer);
  }, [hash]);

  const place = new URLSearchParams(hash.slice(1));
  if (place.has("nights")) return <Nights />;
  const run = place.get("run") ?? first;
  const pick = (attempt: number): void => setHash(`#${new URLSearchParams({ run, attempt: String(attempt) })}`);
  return <Night key={run} run={run} picked={Number(place.get("attempt")) || undefined} pick={pick} />;
}

const page = document.getElementById("page");
if (page) render(<App first={page.dataset.run ?? ""} />, page);
