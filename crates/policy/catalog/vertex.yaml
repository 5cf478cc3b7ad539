title: Google Vertex AI
docs:
  - https://github.com/googleapis/python-genai/blob/main/google/genai/_api_client.py
  - https://github.com/anthropics/anthropic-sdk-python/tree/main/src/anthropic/lib/vertex
  - https://docs.cloud.google.com/apis/docs/system-parameters
note: >-
  Set `tenant` to the project's id, `region` unless only the global endpoint is used, and a `credential` such as
  `google_service_account`. It serves publishers' models, Gemini and Claude among them, and running one is a
  write. A `gs://` URI is denied unless `provider_tools` grants `downloads`. Jobs, caches and deployed
  endpoints are not served.
api: gemini
region: {name: us-central1, env: [GOOGLE_CLOUD_LOCATION, CLOUD_ML_REGION]}
key:
  env: [CLOUDSDK_AUTH_ACCESS_TOKEN]
  prefix: ya29.
  length: 64
endpoints:
  - host: "aiplatform.googleapis.com"
    paths: &paths
      - "/v1*/projects/{tenant}/locations/*/publishers/*/models/*:generateContent"
      - "/v1*/projects/{tenant}/locations/*/publishers/*/models/*:streamGenerateContent"
      - "/v1*/projects/{tenant}/locations/*/publishers/*/models/*:countTokens"
      - "/v1*/projects/{tenant}/locations/*/publishers/*/models/*:computeTokens"
      - "/v1*/projects/{tenant}/locations/*/publishers/*/models/*:embedContent"
      - "/v1*/projects/{tenant}/locations/*/publishers/*/models/*:predict"
      - "/v1*/projects/{tenant}/locations/*/publishers/*/models/*:rawPredict"
      - "/v1*/projects/{tenant}/locations/*/publishers/*/models/*:streamRawPredict"
    slots: [{scheme: Bearer}]
    key_fields: &fields
      - {header: x-goog-user-project}
      - {query: key}
      - {query: $key}
      - {query: bearer_token}
      - {query: $userProject}
      # Google's front end turns these into headers, and into a content type.
      - {query: $httpHeaders}
      - {query: $ct}
    reads: &reads
      - "POST /v1*/projects/{tenant}/locations/*/publishers/*/models/*:countTokens"
      - "POST /v1*/projects/{tenant}/locations/*/publishers/anthropic/models/count-tokens:rawPredict"
  - host: "{region}-aiplatform.googleapis.com"
    paths: *paths
    slots: [{scheme: Bearer}]
    key_fields: *fields
    reads: *reads
  # The multi-regions, `us` and `eu`.
  - host: "aiplatform.{region}.rep.googleapis.com"
    paths: *paths
    slots: [{scheme: Bearer}]
    key_fields: *fields
    reads: *reads
