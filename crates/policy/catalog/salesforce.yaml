title: Salesforce
docs:
  - https://developer.salesforce.com/docs/platform/api-rest/guide/resources-sobject-user-password-delete.md
  - https://developer.salesforce.com/docs/platform/api-rest/guide/resources-search-parameterized.html
  - https://github.com/jsforce/jsforce/tree/main/src
  - https://github.com/simple-salesforce/simple-salesforce/blob/master/simple_salesforce/api.py
  - https://developer.salesforce.com/docs/platform/api-rest/guide/resources-composite-batch.md
  - https://developer.salesforce.com/docs/platform/graphql/guide/requests-and-responses.md
note: >-
  Set `tenant` to the My Domain name (`acme`, or `acme--dev.sandbox`); the key is an access token,
  renewed outside the agent. Composite requests and Apex can do whatever the user may, closed
  operations included, so give that user few permissions.
key:
  env: [SF_ACCESS_TOKEN]
  prefix: "00D"
  length: 112
endpoints:
  - host: "{tenant}.my.salesforce.com"
    paths: ["/services/data/**", "/services/apexrest/**", "/services/oauth2/userinfo"]
    slots:
      - {scheme: Bearer}
    key_fields:
      - {header: x-sfdc-session}
    graphql: ["/services/data/{version}/graphql"]
    reads:
      - "POST /services/data/{version}/parameterizedSearch"
      - "POST /services/data/{version}/parameterizedSearch/"
      # Fetches records by id. Without the type, the same path creates them.
      - "POST /services/data/{version}/composite/sobjects/{type}"
    # These run Apex, even by GET.
    writes:
      - "* /services/data/{version}/tooling/executeAnonymous/**"
      - "* /services/data/{version}/tooling/runTests*/**"
      - "* /services/apexrest/**"
    irreversible:
      - "DELETE /services/data/**"
      # Actions send mail and start flows.
      - "POST /services/data/{version}/actions/**"
      - "POST /services/data/{version}/metadata/deployRequest/**"
      # Only the body says whether these delete anything.
      - "* /services/data/{version}/tooling/executeAnonymous/**"
      - "POST /services/data/{version}/composite"
      - "POST /services/data/{version}/composite/batch"
      - "POST /services/data/{version}/composite/graph"
      - "POST /services/data/{version}/tooling/composite"
      - "POST /services/data/{version}/connect/batch"
      - "POST /services/data/{version}/jobs/ingest"
    closed:
      # Sets a password, or resets it and answers with the new one.
      - "POST|DELETE /services/data/{version}/sobjects/{type}/{id}/password/**"
  # The first Bulk API has a header of its own.
  - host: "{tenant}.my.salesforce.com"
    paths: ["/services/async/**"]
    slots:
      - {header: x-sfdc-session}
    irreversible:
      - "POST /services/async/{version}/job"
  # Logins. SOAP also keeps its session inside the XML, where the gate cannot check it.
  - host: "{tenant}.my.salesforce.com"
    paths: ["/services/oauth2/**", "/services/Soap/**", "/secur/**"]
    read_only: true
    closed: ["* /**"]
