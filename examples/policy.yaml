# One agent that may read the public web, use two model providers, and fetch code and packages.
# Each key comes from its usual variable in the gate's environment; `exeat catalog` names them.
version: 1
agents:
  demo:
    integrations: [openai, anthropic, "github:read", "pypi:read", "npm:read"]
