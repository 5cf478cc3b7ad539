version: 1
agents:
  default:
    integrations: ["github:read", "pypi:read", "npm:read", "crates-io:read", "go-proxy:read", "debian:read"]
