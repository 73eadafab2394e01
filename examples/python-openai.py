"""A Python agent behind the proxy that reads more than its window holds, and can still look up what it read first.

    throughline serve --upstream https://api.openai.com --window 8000
    OPENAI_API_KEY=... [PROXY_URL=...] [MODEL=...] python examples/python-openai.py FOLDER QUESTION
"""

import json
import os
import sys
from pathlib import Path

from openai import APIStatusError, OpenAI

folder, question = sys.argv[1:]
files = {path.name: path for path in sorted(Path(folder).iterdir())}
client = OpenAI(base_url=os.environ.get("PROXY_URL", "http://127.0.0.1:8787") + "/v1")

read_file = {
    "name": "read_file",
    "description": "Read one of the files.",
    "parameters": {"type": "object", "properties": {"name": {"enum": list(files)}}, "required": ["name"]},
}
recall_tools = client.get("/throughline/tools", cast_to=object)["tools"]
tools = [{"type": "function", "function": tool} for tool in [read_file, *recall_tools]]


def run_tool(name: str, arguments: dict) -> str:
    if name == "read_file":
        return files[arguments["name"]].read_text(encoding="utf-8")
    if name not in ("recall_search", "recall_read"):
        return "There is no such tool."
    try:
        # The model has copied the conversation's handle into the arguments.
        return json.dumps(client.post(f"/throughline/tools/{name}", body=arguments, cast_to=object))
    except APIStatusError as error:
        return error.message


messages = []
for content in ["Read every file, one at a time.", question]:
    messages.append({"role": "user", "content": content})
    while True:
        model = os.environ.get("MODEL", "gpt-5-mini")
        reply = client.chat.completions.create(model=model, messages=messages, tools=tools).choices[0].message
        messages.append(reply)
        if not reply.tool_calls:
            break
        for call in reply.tool_calls:
            result = run_tool(call.function.name, json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    print(reply.content)
