title: crates.io
docs:
  - https://doc.rust-lang.org/cargo/reference/registry-web-api.html
  - https://github.com/rust-lang/crates.io/blob/main/docs/ARCHITECTURE.md
  - https://github.com/rust-lang/crates.io/tree/main/src/controllers
note: >-
  Building needs no key; it goes only to publish, yank and owners. Anyone can read what is
  published, so bind `crates-io:read` unless the agent makes releases.
key:
  env: [CARGO_REGISTRY_TOKEN]
  prefix: cio
  length: 35
composed: 1MiB/hour
endpoints:
  - host: crates.io
    paths:
      - "/api/v1/crates/new"
      - "/api/v1/crates/{crate}/owners"
      - "/api/v1/crates/{crate}/{version}/yank"
      - "/api/v1/crates/{crate}/{version}/unyank"
    slots:
      - {header: Authorization}
    irreversible:
      - "PUT /api/v1/crates/new"
      # A new owner can remove the old ones.
      - "PUT|DELETE /api/v1/crates/{crate}/owners"
  - host: crates.io
    paths: ["/api/**"]
    read_only: true
    closed:
      - "* /api/private/session/**"
      - "* /api/v1/me/tokens/**"
      - "* /api/v1/trusted_publishing/tokens"
  - host: static.crates.io
    paths: ["/crates/**", "/readmes/**"]
    read_only: true
  - host: index.crates.io
    read_only: true
