# What your agents may reach. Changes apply to the next request.
# Try one with `exeat check -X POST https://api.openai.com/v1/responses`.
version: 1

agents:
  default:
    # The only places that this agent may write to. `exeat catalog` lists the names, and the
    # variable that the gate takes each key from. `NAME:read` binds reads only.
    integrations: [openai, anthropic, "github:read", "pypi:read", "npm:read"]
    # `public` also lets it GET any public HTTPS site; `integrations` does not.
    reads: public

# Services of your own, to be named in an agent's list.
# integrations:
#   shop:
#     hosts: [api.shop.example]
#     credential: {env: SHOP_KEY}
#   orders:
#     hosts: ["orders.corp.example:8443"]
#     private_addresses: ["10.20.0.0/16"]
#     credential: {file: secrets/orders, header: X-Api-Key}
