import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fakeGpus } from "./gpu.ts";
import { PYTHON } from "./plain.ts";
import { startSshd } from "./sshd.ts";

export const POD_ID = "k3v9x2m7q1w8ze";
export const POD_KEY = "rpa_0123456789abcdefPODKEY";

/** With `cuda` false it is a build that the driver is too old for. */
const torch = (cuda) => `import shutil
from unittest.mock import Mock
__version__ = "2.8.0+cu128"
class Tensor: ...
def ones(size, device="cpu"):
    if device == "cuda" and not (${cuda ? "True" : "False"} and shutil.which("nvidia-smi")):
        raise RuntimeError("The NVIDIA driver on your system is too old")
    return Mock()
`;

/** The provider's side of a stop. It answers first, and ends the pod a moment later, unless told to `ignore` it. */
const HALT = `[ -f /pod/ignore ] || { (sleep 0.3; echo >/pod/halt) >/dev/null 2>&1 & }`;

/** Version 1.14.15, which has the verb first and knows no `pod stop`. */
const RUNPODCTL = `case "$1 $2" in
  "stop pod" | "get pod") ;;
  *) echo "Error: unknown command \\"$1\\" for \\"runpodctl\\"" >&2; exit 1 ;;
esac
[ "$3" = --help ] && printf 'Usage:\\n  runpodctl %s pod [podId] [flags]\\n' "$1" && exit
[ $# = 3 ] || { echo "Error: accepts 1 arg(s), received $(($# - 2))" >&2; exit 1; }
[ "$RUNPOD_API_KEY" = ${POD_KEY} ] || { echo "Error: API key not found" >&2; exit 1; }
[ "$3" = ${POD_ID} ] || { echo "Error: pod not found" >&2; exit 1; }
[ "$1" = get ] && echo "$3 RUNNING" && exit
echo "pod \\"$3\\" stopped"
${HALT}`;

/** It exits 0 when the service refuses. */
const VASTAI = `case "$1 $2" in
  "stop instance" | "show instance") ;;
  *) echo "vastai: error: argument command: invalid choice" >&2; exit 2 ;;
esac
[ "$3" = --help ] && echo "usage: vastai $1 instance ID [OPTIONS]" && exit
[ "$3 $4 $5" = "4711 --api-key ${POD_KEY}" ] || { echo "Failed with error 401: Invalid user key $5"; echo "  Check that key"; exit; }
[ "$1" = show ] && echo "4711 running" && exit
echo "stopping instance 4711."
${HALT}`;

const LAYOUTS = {
  RunPod: {
    "etc/rp_environment": `export RUNPOD_POD_ID="${POD_ID}"\nexport RUNPOD_API_KEY="${POD_KEY}"\n`,
    "bin/runpodctl": RUNPODCTL,
    "bin/python": 'exec /pod/image/bin/python "$@"',
  },
  "Vast.ai": {
    "etc/environment":
      'PATH="/pod/tools:/usr/local/bin:/usr/bin:/bin"\nVAST_CONTAINERLABEL="C.4711"\n' +
      `CONTAINER_ID="4711"\nCONTAINER_API_KEY="${POD_KEY}"\n`,
    "tools/vastai": VASTAI,
  },
};

/**
 * OpenSSH on loopback, in namespaces that are laid out like a rented pod and can write only to `folder`. `python3` has
 * no packages. The image's Python (`python` on RunPod, /venv/main on Vast.ai) has the tests' own and a stand-in torch.
 * The provider's stop command ends every process there. Options: `provider`, `gpu` (a stand-in nvidia-smi) and `cuda`.
 */
export async function startPod(folder, { provider = "RunPod", gpu = false, cuda = true } = {}) {
  const file = (name) => join(folder, name);
  const write = (name, text) => {
    mkdirSync(dirname(file(name)), { recursive: true });
    const script = /^(bin|tools)\//.test(name);
    const logged = `#!/bin/sh\n${/python/.test(name) ? "" : 'echo "$*" >>/pod/calls\n'}${text}\n`;
    writeFileSync(file(name), script ? logged : text, { mode: script ? 0o755 : 0o644 });
  };
  for (const name of ["workspace", "tmp"]) mkdirSync(file(name), { recursive: true });
  for (const name of ["image", "bare"]) execFileSync(PYTHON, ["-m", "venv", "--without-pip", file(name)]);
  const site = join("lib", readdirSync(file("image/lib"))[0], "site-packages");
  const files = {
    ...LAYOUTS[provider],
    "bin/python3": 'exec /pod/bare/bin/python "$@"',
    [`image/${site}/tests.pth`]: `${join(PYTHON, "../..", site)}\n`,
    [`image/${site}/torch/__init__.py`]: torch(cuda),
    [`image/${site}/torch-2.8.0+cu128.dist-info/METADATA`]:
      "Metadata-Version: 2.1\nName: torch\nVersion: 2.8.0+cu128\n",
  };
  for (const [name, text] of Object.entries(files)) write(name, text);
  for (const name of readdirSync("/etc")) {
    if (!existsSync(file(`etc/${name}`))) symlinkSync(`/.etc/${name}`, file(`etc/${name}`));
  }
  execFileSync("mkfifo", [file("halt")]);
  const smi = gpu ? fakeGpus(file("bin")) : undefined;

  const own = ["dev", "etc", "pod", "proc", "tmp", "venv", "workspace"];
  const system = readdirSync("/", { withFileTypes: true })
    .filter(({ name }) => !own.includes(name))
    .flatMap((entry) => {
      const path = `/${entry.name}`;
      if (entry.isSymbolicLink()) return ["--symlink", readlinkSync(path), path];
      return entry.isDirectory() ? ["--ro-bind", path, path] : [];
    });
  const inside = [
    ...["bwrap", "--unshare-pid", "--as-pid-1", "--die-with-parent", ...system, "--dev", "/dev", "--proc", "/proc"],
    ...["--ro-bind", "/etc", "/.etc", "--bind", file("etc"), "/etc", "--bind", file("bin"), "/usr/local/bin"],
    ...["--tmpfs", "/run", "--dir", "/run/sshd", "--bind", file("workspace"), "/workspace"],
    ...["--bind", file("tmp"), "/tmp", "--bind", folder, "/pod", "--bind", folder, folder],
    ...(provider === "Vast.ai" ? ["--bind", file("image"), "/venv/main"] : []),
    ...["--", "sh", "-c", '"$@" & cat /pod/halt; exit', "sh"],
  ];
  const sshd = await startSshd(folder, { inside, env: { PATH: "/usr/local/bin:/usr/bin:/bin" } });
  const { key, knownHosts } = sshd.config;
  return {
    ...sshd,
    smi,
    write,
    /** As the provider's page shows it, and a known_hosts that is not the user's. */
    line: `ssh ${sshd.user}@127.0.0.1 -p ${sshd.port} -i ${key} -o UserKnownHostsFile=${knownHosts}`,
    config: { kind: "ssh", address: sshd.config.address, key, knownHosts, workdir: "/workspace/nightfit" },
    /** Where its /workspace is on this machine. */
    workspace: file("workspace"),
    /** The arguments of each call of the provider's program. */
    calls: () => (existsSync(file("calls")) ? readFileSync(file("calls"), "utf8").trim().split("\n") : []),
  };
}
