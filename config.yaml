# yaml-language-server: $schema=./config.schema.json
# Flags beat this file. docs/config.md lists every key.
chat: none # the built-in search; or a name from `chats`, or a list of them to fall back along
host: local # or a name from `hosts`
mlflow: auto # or off, a server's address, or { on: host }
budget: { time: 8h }

chats:
  # Sign in once with `nightfit login mine`.
  mine: { kind: browser, site: open-webui, url: "http://127.0.0.1:8080" }
  # Any OpenAI-compatible server. Keys come from the environment or .env.
  api: { kind: openai, model: some-model, baseUrl: "http://127.0.0.1:8000/v1" }

# hosts:
#   pod: { kind: ssh, address: "root@203.0.113.7:22022", key: ~/.ssh/id_ed25519, workdir: /workspace/nightfit }
