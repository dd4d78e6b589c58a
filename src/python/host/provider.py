"""Who rents this machine out, and whether a `stop:` command would end its bill. No check here stops anything."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from .variables import SECRET

STOPS = {
    "RunPod": "runpodctl stop pod $RUNPOD_POD_ID",
    "Vast.ai": "vastai stop instance $CONTAINER_ID --api-key $CONTAINER_API_KEY",
}
# For each way to stop a machine, the one that only looks it up with the same arguments and key.
LOOK_UPS = {
    "runpodctl stop pod": "runpodctl get pod",
    "runpodctl pod stop": "runpodctl pod get",
    "vastai stop instance": "vastai show instance",
}
CALL = re.compile(r"(?<![\w/.-])(?:runpodctl|vastai)(?: +[a-z]+){2}(?![\w-])")
COMPOUND = re.compile(r"[;&|`(<>\n]")
SETS_VARIABLES = re.compile(r"(?<![\w-])\w+=|\b(source|read|for|eval)\b|(^|[\s;&])\.\s|'")


class Said(NamedTuple):
    code: int
    output: str


def text_in(path: str) -> str:
    with suppress(OSError):
        return Path(path).expanduser().read_text(errors="replace")
    return ""


def variables() -> dict[str, str]:
    """With the container's own, which providers keep in files that only an interactive shell reads."""
    shared = text_in("/etc/environment")
    lines = text_in("/etc/rp_environment") + (shared if "VAST_CONTAINERLABEL=" in shared else "")
    found = {name: value for name, _, value in re.findall(r"""(?m)^(?:export )?(\w+)=(["']?)(.*)\2$""", lines)}
    if label := text_in("~/.vast_containerlabel").strip():
        found = {"VAST_CONTAINERLABEL": label, "CONTAINER_ID": label.removeprefix("C."), **found}
    path = os.pathsep.join(filter(None, [found.get("PATH"), os.environ.get("PATH")]))
    return {**os.environ, **found, "PATH": path}


def name() -> str | None:
    known = variables()
    return "RunPod" if "RUNPOD_POD_ID" in known else "Vast.ai" if "VAST_CONTAINERLABEL" in known else None


def shell(command: str, *options: str, seconds: int = 60) -> Said:
    """A provider's program may quote its key in an error, so secrets are taken out of the output."""
    env = variables()
    argv = [shutil.which("bash") or "sh", *options, "-c", command]
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env, start_new_session=True
        )
        try:
            code = process.wait(seconds)
        except subprocess.TimeoutExpired:
            return Said(124, f"it had not ended after {seconds} s")
        log.seek(0)
        output = log.read().decode(errors="replace").strip()
    for key, value in env.items():
        if SECRET.search(key) and len(value) >= 8:
            output = output.replace(value, f"${key}")
    return Said(code, output)


def knows(call: str) -> bool:
    """By its help, asked for with no machine's id. A parent command's help also exits 0, so the usage must match."""
    code, output = shell(f"{call} --help")
    return code == 0 and " ".join(call.split()) in output


def suited(command: str) -> str:
    """RunPod documents `pod stop`, which only runpodctl 2 has. Pods carry 1.14, where it is `stop pod`."""
    older = re.sub(r"\brunpodctl +pod +stop\b", "runpodctl stop pod", command)
    return older if older != command and not knows("runpodctl pod stop") and knows("runpodctl stop pod") else command


def fault_in(command: str) -> str | None:
    """Only what is sure to fail."""
    if (parsed := shell(command, "-n")).code:
        return f"the shell cannot read it ({parsed.output.splitlines()[0]})"
    if "||" in command:  # A part that fails may have another to fall back on.
        return None
    sets_variables = SETS_VARIABLES.search(command)
    first = re.match(r"\s*([\w./~-]+)(?:\s|;|$)", command)
    calls = [] if sets_variables else CALL.findall(command)
    for program in [*(first.groups() if first else []), *(call.split()[0] for call in calls)]:
        if shell(f"command -v -- {program}").code:
            return f"there is no program {program} there"
    for call in calls:
        if not knows(call):
            return f"the {call.split()[0]} there has no `{call.split(None, 1)[1]}`"
    for bare, braced in [] if sets_variables else re.findall(r"\$(?:([A-Za-z_]\w*)|\{(\w+)\})", command):
        if shell(f'[ -n "${bare or braced}" ]').code:
            return f"${bare or braced} is not set there"
    pod, named = variables().get("RUNPOD_POD_ID"), re.fullmatch(r"runpodctl +\w+ +\w+ +(\w+)", command.strip())
    if pod and named and named[1] != pod:
        return f"it names the pod {named[1]}, and this one is {pod}"
    if re.match(r"sudo +\w", command) and not COMPOUND.search(command) and shell(f"sudo -n -l{command[4:]}").code:
        return "sudo does not allow it without a password"
    return None


def look_up(command: str) -> str | None:
    """What the provider says against looking this machine up. A key may be allowed to stop it all the same."""
    call = CALL.match(command)
    if not call or call[0] not in LOOK_UPS or COMPOUND.search(command):
        return None
    code, output = shell(LOOK_UPS[call[0]] + command[call.end() :])
    refusal = re.search(r"(?im)^(failed with )?error\b.{0,200}", output)  # vastai exits 0 when refused
    return refusal[0] if refusal else f"exit code {code}" if code else None


def billing(command: str | None) -> dict[str, Any]:
    provider = name()
    facts = {"provider": provider and {"name": provider, "stop": STOPS[provider]}}
    if not command:
        return facts
    command = suited(command)
    fault = fault_in(command)
    doubt = None if fault else look_up(command)
    if doubt and "API key not found" in doubt:
        fault, doubt = "runpodctl finds no API key there", None
    return {**facts, "stop": {"command": command, "fault": fault, "doubt": doubt}}
