"""Usage: sdk.py VENDOR. Makes one call, and prints the key that the SDK held and the answer."""

import os
import sys

MESSAGES = [{"role": "user", "content": "Greet Ada."}]


def with_openai():
    import openai

    client = openai.OpenAI()
    stream = client.chat.completions.create(model="lab", messages=MESSAGES, stream=True)
    return client.api_key, "".join(chunk.choices[0].delta.content for chunk in stream)


def with_anthropic():
    import anthropic

    client = anthropic.Anthropic()
    message = client.messages.create(model="lab", messages=MESSAGES, max_tokens=9)
    return client.api_key, message.content[0].text


def with_stripe():
    import stripe

    key = os.environ["STRIPE_SECRET_KEY"]
    customer = stripe.StripeClient(key).v1.customers.create({"name": "Ada"})
    return key, customer.description


print(*globals()[f"with_{sys.argv[1]}"](), sep="\n")
