title: npm
docs:
  - https://github.com/npm/cli
  - https://github.com/yarnpkg/yarn/blob/master/src/constants.js
  - https://github.com/nodejs/corepack/blob/main/config.json
  - https://github.com/npm/documentation/blob/main/content/integrations/integrating-npm-with-external-services/using-private-packages-in-a-ci-cd-workflow.mdx
  - https://github.com/actions/setup-node/blob/main/src/authutil.ts
note: >-
  The key is needed only for private packages and publishing, and Yarn must then be pointed at
  registry.npmjs.org. Anyone can read what is published, so bind `npm:read` unless the agent makes
  releases.
key:
  env: [NPM_TOKEN, NODE_AUTH_TOKEN]
  prefix: npm_
  length: 40
composed: 4MiB/hour
endpoints:
  - host: registry.npmjs.org
    paths: ["/-/npm/v1/security/**", "/-/npm/v1/keys", "/-/v1/search"]
    read_only: true
    reads:
      - "POST /-/npm/v1/security/advisories/bulk"
      - "POST /-/npm/v1/security/audits"
      - "POST /-/npm/v1/security/audits/quick"
  # A package is read and published at one path, so the key cannot be kept to the writes.
  - host: registry.npmjs.org
    slots:
      - {scheme: Bearer}
    irreversible:
      - "PUT /{package}"
      - "PUT /@*/{package}"
      # Unpublishing, and changes of owner.
      - "PUT|DELETE /**/-rev/{revision}"
      # Each lets someone else read or publish.
      - "POST /-/package/**/access"
      - "PUT /-/org/{org}/user"
      - "PUT /-/team/**"
    closed:
      - "POST|PUT /-/user/org.couchdb.user*/**"
      - "* /-/v1/login/**"
      - "* /-/v1/done/**"
      - "POST /-/npm/v1/tokens/**"
      - "* /-/npm/v1/oidc/**"
      # Changes the password, the email address or the second factor.
      - "POST /-/npm/v1/user"
      # Lets a workflow of the agent's choosing publish.
      - "POST /-/package/**/trust"
  # Yarn's default name for the same registry.
  - host: registry.yarnpkg.com
    read_only: true
    reads:
      - "POST /-/npm/v1/security/advisories/bulk"
      - "POST /-/npm/v1/security/audits"
      - "POST /-/npm/v1/security/audits/quick"
    closed:
      - "* /-/v1/done/**"
  # Corepack fetches Yarn itself from here.
  - host: repo.yarnpkg.com
    read_only: true
