"""Streams one chat. Makes the file named in its argument once it has a token."""

import sys
from pathlib import Path

import openai

try:
    stream = openai.OpenAI().chat.completions.create(
        model="lab", messages=[{"role": "user", "content": "Greet me."}], stream=True
    )
    for chunk in stream:
        print(chunk.choices[0].delta.content)
        Path(sys.argv[1]).touch()
except openai.APIStatusError as error:
    print(type(error).__name__, error.body["category"], error.message)
    sys.exit(3)
