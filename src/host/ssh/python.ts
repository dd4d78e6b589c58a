import { text } from "node:stream/consumers";
import { unlessAborted } from "../../abort.ts";
import type { Progress } from "../../progress.ts";
import type { Settings } from "../agent.ts";
import { type Link, LinkDown, type Transport } from "../transport.ts";

/** How far an interpreter gets: it can run the agent, it imports torch, and that torch computes on the GPU. */
const [RUNS, TORCH, CUDA] = [1, 2, 3];

const PROBE = `import signal, sys
def reached(level): print("nightfit-python", level, sys.executable, flush=True)
signal.alarm(90)
sys.path = list(filter(None, sys.path))
assert sys.version_info >= (3, 9)
reached(${RUNS})
assert sys.version_info >= (3, 10)
import torch
torch.ones(8)
reached(${TORCH})
if sys.argv[1]:
    try: torch.ones(8, device="cuda").sum().item()
    except RuntimeError as error: assert "out of memory" in str(error)  # as when a resumed run has a job on it
    reached(${CUDA})`;

/** An SSH session lacks the image's PATH, so the usual places are tried too. `$1` is the host's `python`, if any. */
const SEARCH = `gpu=$(nvidia-smi -L 2>/dev/null </dev/null | grep -c '^GPU' | grep -v '^0')
[ -n "$gpu" ] && echo nightfit-gpu
[ -n "$1" ] && [ -z "$gpu" ] && exit 0
{
  printf '%s\\n' "$1" python3 python /venv/main/bin/python /opt/venv/bin/python /opt/conda/bin/python
  printf '%s/bin/python\\n' ~/miniconda3 ~/miniforge3 ~/anaconda3 /venv/* /opt/conda/envs/*
  sed 's,$,/bin/python,' ~/.conda/environments.txt
  printf '%s\\n' /usr/local/bin/python3.1[0-9] /usr/bin/python3.1[0-9]
} 2>/dev/null | while IFS= read -r python; do
  "$python" -c '${PROBE}' "$gpu" 2>/dev/null </dev/null && break
done
exit 0
`;

interface Found {
  gpu: boolean;
  /** Each level that each interpreter reached, in the order tried. */
  steps: { level: number; path: string }[];
}

async function search(link: Link, named: string, signal: AbortSignal): Promise<Found> {
  const program = await unlessAborted(link.run(["sh", "-s", named]), signal);
  program.stdin.on("error", () => {}).end(SEARCH);
  program.stderr.resume();
  const [said, code] = await unlessAborted(Promise.all([text(program.stdout).catch(() => ""), program.ended]), signal);
  if (code === null) throw new LinkDown("The connection broke.");
  const steps = [...said.matchAll(/^nightfit-python (\d) (.+)$/gm)];
  return { gpu: /^nightfit-gpu$/m.test(said), steps: steps.map(([, level, path]) => ({ level: Number(level), path })) };
}

/**
 * On the first connection, sets `settings.python` to the interpreter with the best torch, unless the config names one.
 * A GPU that this leaves without a torch is told at once, while the person is still there.
 */
export function findingPython(transport: Transport, settings: Settings, progress: Progress): Transport {
  const { name, python, overlay: named } = settings;
  let settled = false;

  function choose({ gpu, steps }: Found): void {
    const [best] = steps.toSorted((a, b) => b.level - a.level);
    if (!best) return;
    if (named) {
      if (best.level === CUDA && best.path !== steps[0].path) {
        progress.notice(
          `${python} on ${name} has no torch that can use its GPU, and ${best.path} has. Remove the host's \`python\` to use that.`,
          { kind: "left-out", of: name },
        );
      }
      return;
    }
    // A torch that the driver cannot run would be kept for good in an overlay.
    const usable = best.level === (gpu ? CUDA : TORCH);
    Object.assign(settings, { python: usable ? best.path : steps[0].path, overlay: usable });
    if (usable) progress.notice(`Using the torch of ${best.path} on ${name}.`);
    else if (gpu) {
      const cause = best.level === TORCH ? `The torch of ${best.path} cannot use the GPU of` : "No Python has torch on";
      progress.notice(`${cause} ${name}. One that suits its driver is installed when a script needs it.`);
    }
  }

  return async (signal) => {
    const link = await transport(signal);
    try {
      if (!settled) choose(await search(link, named ? python : "", signal));
      settled = true;
      return link;
    } catch (error) {
      link.close();
      throw error;
    }
  };
}
