"""The macOS sandbox: a profile for sandbox-exec, in which the last rule that matches decides."""

from __future__ import annotations

from pathlib import Path

# Nothing here reaches the keychain, the clipboard, other programs or their environments, or launchd's ssh-agent.
BASE = """(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.max") (sysctl-name-prefix "kern.sysv.") (sysctl-name-prefix "kern.proc.pid.")
  (sysctl-name-prefix "kern.proc.pgrp.") (sysctl-name-prefix "net.routetable.")
  (sysctl-name "kern.argmax") (sysctl-name "kern.boottime") (sysctl-name "kern.hostname")
  (sysctl-name "kern.ngroups") (sysctl-name "kern.secure_kernel") (sysctl-name "kern.usrstack64")
  (sysctl-name "kern.version") (sysctl-name "sysctl.proc_cputype") (sysctl-name "sysctl.proc_translated")
  (sysctl-name "vm.loadavg"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.logger")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.logd"))
(allow ipc-posix-sem ipc-posix-shm)
(allow file-read*)
(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper"))
(allow file-write-data (subpath "/dev/fd"))"""
NETWORK = """(allow network* (local ip) (remote ip))
(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))
(allow system-socket)
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration") (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.trustd") (global-name "com.apple.trustd.agent"))"""
# `network*` under a path is for Unix sockets, by which a script's own processes talk.
ACCESS = {
    "hidden": ["deny file-read* file-write*"],
    "shown": ["allow file-read*", "deny file-write*"],
    "writable": ["allow file-read* file-write*", "allow network*"],
}


def command(rules: dict[Path, str], network: bool) -> list[str]:
    """Paths go in as parameters, so that none has to be quoted."""
    profile, parameters = [BASE, *([NETWORK] if network else [])], []
    for number, path in enumerate(sorted(rules)):
        parameters += ["-D", f"PATH_{number}={path}"]
        profile += [f'({access} (subpath (param "PATH_{number}")))' for access in ACCESS[rules[path]]]
    profile.append("(allow file-read-metadata)")  # to resolve a path that leads through a hidden folder
    return ["sandbox-exec", "-p", "\n".join(profile), *parameters, "--"]
