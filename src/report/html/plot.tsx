import type { VNode } from "preact";
import type { ChartSpec } from "../shared/view.ts";

/** It stays hidden until `drawAll` draws it. */
export function Plot({ spec, label }: { spec: ChartSpec; label: string }): VNode {
  return (
    <>
      <div class="chart" hidden>
        <canvas role="img" aria-label={label} data-chart={JSON.stringify(spec)} />
      </div>
      <noscript class="note">This chart needs a browser that runs scripts.</noscript>
    </>
  );
}
