title: Hugging Face Hub
docs:
  - https://github.com/huggingface/huggingface_hub/tree/main/src/huggingface_hub
  - https://github.com/huggingface/hub-docs/blob/main/docs/hub/models-downloading.md
  - https://github.com/huggingface/hub-docs/tree/main/docs/xet
  - https://github.com/huggingface/xet-core/pull/974
note: >-
  Public downloads need no key. A full binding can publish a repository, comment on a stranger's and
  run code in a Space, and large files go up in compressed chunks that the gate cannot read, so bind
  `huggingface:read` unless the agent uploads. Jobs need `network` in `provider_tools`, and webhooks
  `callbacks`. For inference, define router.huggingface.co as your own, with `api: openai`.
key:
  env: [HF_TOKEN, HUGGING_FACE_HUB_TOKEN]
  prefix: hf_
  length: 37
composed: 4MiB/hour
endpoints:
  - host: huggingface.co
    paths: ["/api/**"]
    slots: &slots
      - {scheme: Bearer}
    issues_token_in: x-xet-access-token
    reads:
      - "POST /api/{kind}/{owner}/{repo}/paths-info/**"
      # The oldest repositories have no owner. With any revision, this could be a repository's name.
      - "POST /api/{kind}/{repo}/paths-info/main"
      - "POST /api/validate-yaml"
    writes:
      - "GET /api/{kind}/{owner}/{repo}/xet-write-token/**"
      - "GET /api/{kind}/{repo}/xet-write-token/**"
    irreversible:
      - "DELETE /api/**"
      - "POST /api/repos/move"
      - "POST /api/**/lfs-files/batch"
      - "POST /api/buckets/{owner}/{bucket}/batch"
      - "POST /api/{kind}/{owner}/{repo}/super-squash/**"
      - "POST /api/{kind}/{owner}/{repo}/discussions/{discussion}/merge"
      # Can make it public.
      - "PUT /api/{kind}/{owner}/{repo}/settings"
      # Lets someone into a gated repository.
      - "POST /api/{kind}/{owner}/{repo}/user-access-request/**"
    closed:
      - "* /api/{kind}/{owner}/{repo}/jwt"
      - "POST|PUT|PATCH /api/settings/tokens/**"
      - "POST|PUT|PATCH /api/settings/keys/**"
    hosted:
      network:
        - "POST /api/jobs/{owner}"
        - "POST /api/jobs/{owner}/{job}/duplicate"
        - "PUT /api/jobs/{owner}/{job}/expose"
        - "POST /api/scheduled-jobs/**"
      callbacks:
        - "POST /api/settings/webhooks/**"
  - host: huggingface.co
    paths:
      - "/**/info/refs"
      - "/**/git-upload-pack"
      - "/**/git-receive-pack"
      - "/**/*.git/info/lfs/objects/batch"
      - "/**/*.git/info/lfs/objects/verify"
      - "/**/*.git/info/lfs/locks/verify"
    slots:
      - {basic: user}
    reads:
      - "POST /**/git-upload-pack"
      # Only asks where objects are kept.
      - "POST /**/*.git/info/lfs/objects/batch"
      - "POST /**/*.git/info/lfs/locks/verify"
    uploads:
      - after: "POST /**/*.git/info/lfs/objects/batch"
        named_in: {field: href}
        hosts: [hf-hub-lfs-us-east-1.s3-accelerate.amazonaws.com]
  # Files and pages. Not their forms: a request for access goes to the repository's owner.
  - host: huggingface.co
    read_only: true
    slots: *slots
    closed:
      - "* /oauth/**"
      - "* /login/**"
      - "* /settings/**"
  - {host: datasets-server.huggingface.co, read_only: true, slots: *slots}
  # Xet, which keeps the large files.
  - &xet
    host: cas-server.xethub.hf.co
    own_token: issued
    # The client reports on each download, to Hugging Face alone.
    reads: ["POST /v1/reconstructions", "POST /v1/telemetry"]
    uploads:
      - after: "POST /v1/xorb-grants/{prefix}/{xorb}"
        named_in: {field: url}
        hosts: ["*.amazonaws.com", "*.hf.co"]
  - {<<: *xet, host: cas-server.xethub-eu.hf.co}
  # Not `redirects`: Xet names these in a body, and a large data set would spend the open web's meter.
  - {host: transfer.xethub.hf.co, read_only: true}
  - {host: transfer.xethub-eu.hf.co, read_only: true}
  - {host: cas-bridge.xethub.hf.co, read_only: true}
  - {host: us.aws.cdn.hf.co, read_only: true}
  - {host: us.gcp.cdn.hf.co, read_only: true}
  - {host: cdn-lfs.hf.co, read_only: true}
  - {host: cdn-lfs-us-1.hf.co, read_only: true}
  - {host: cdn-lfs-eu-1.hf.co, read_only: true}
