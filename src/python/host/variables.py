"""Which of the host's environment variables get through to jobs, installers and servers."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

KEPT = re.compile(
    r"PATH|HOME|USER|LOGNAME|TZ|LANG|LANGUAGE|LC_\w+|(DY)?LD_LIBRARY_PATH"
    r"|(CUDA|NVIDIA|NCCL|ROCM|HIP|PYTORCH|OMP|MKL|OPENBLAS|HF_HUB)_\w+|HF_HOME|HF_ENDPOINT|TORCH_HOME|XDG_CACHE_HOME"
    r"|(?i:(https?|all|no)_proxy)|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE"
)
SECRET = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|_KEY")
CACHES = ("HF_HOME", "HF_HUB_CACHE", "TORCH_HOME", "XDG_CACHE_HOME", "CUDA_CACHE_PATH")
CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def key_files() -> list[str]:
    """The files of variables in which RunPod or Vast.ai has left this pod's API key."""
    found = []
    for name in ("/etc/rp_environment", "/etc/environment"):
        with suppress(OSError):
            found += [name] if b"_API_KEY" in Path(name).read_bytes() else []
    return found


def allowed() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if KEPT.fullmatch(name) and not SECRET.search(name)}


def for_installer() -> dict[str, str]:
    own = {name: value for name, value in os.environ.items() if name.startswith(("PIP_", "UV_", "XDG_", "TMPDIR"))}
    return {**allowed(), **own, "PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_INPUT": "1", "PIP_USER": "0"}
