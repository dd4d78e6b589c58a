"""A Gradio ChatInterface in front of the OpenAI-compatible address in argv[1]. It ends when its stdin closes."""

import json
import os
import sys
import urllib.request

import gradio


def chat(message, history):
    messages = [{"role": turn["role"], "content": turn["content"]} for turn in history]
    body = {"model": "scripted", "stream": True, "messages": [*messages, {"role": "user", "content": message}]}
    request = urllib.request.Request(f"{sys.argv[1]}/chat/completions", json.dumps(body).encode())
    request.add_header("content-type", "application/json")
    text = ""
    with urllib.request.urlopen(request) as response:
        for line in response:
            if line.startswith(b"data: {"):
                text += json.loads(line[6:])["choices"][0]["delta"].get("content", "")
                yield text


if __name__ == "__main__":
    # The default theme fetches its fonts from the web.
    theme = gradio.themes.Default(font=["sans-serif"], font_mono=["monospace"])
    page = gradio.ChatInterface(chat, analytics_enabled=False)
    page.launch(
        server_name="127.0.0.1",
        server_port=int(sys.argv[2]),
        theme=theme,
        ssr_mode=False,
        quiet=True,
        prevent_thread_lock=True,
    )
    print("ready", flush=True)
    sys.stdin.read()
    os._exit(0)
