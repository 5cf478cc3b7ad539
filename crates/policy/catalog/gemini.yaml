title: Google Gemini
docs:
  - https://github.com/googleapis/python-genai/tree/main/google/genai
  - https://docs.cloud.google.com/apis/docs/system-parameters
note: >-
  Running a model is a write, and hosted tools (URL context, search) run where the gate cannot see
  them. Resumable uploads, which the SDKs' `files.upload` uses, are refused: send files inline or
  in one multipart request.
key:
  env: [GEMINI_API_KEY, GOOGLE_API_KEY]
  prefix: AIza
  length: 39
endpoints:
  - host: generativelanguage.googleapis.com
    # Not /batch: its inner requests carry their own credentials.
    paths:
      - "/v1/**"
      - "/v1beta/**"
      - "/v1alpha/**"
      - "/upload/**"
      - "/download/**"
      - "/ws/*"
      # The Python SDK doubles the slash.
      - "//ws/*"
    slots:
      - {header: x-goog-api-key}
      - {query: key}
      # The OpenAI-compatible paths.
      - {scheme: Bearer}
    key_fields:
      # An upload session belongs to whoever opened it, whatever key comes with the bytes.
      - {query: upload_id}
      - {query: $key}
      - {query: bearer_token}
      # Google's front end turns this parameter into headers.
      - {query: $httpHeaders}
      - {body: key}
      - {body: access_token}
    reads:
      - "POST /{version}/models/*:countTokens"
    irreversible:
      - "DELETE /**"
    closed:
      - "POST /{version}/auth_tokens"
