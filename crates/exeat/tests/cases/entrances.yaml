# The policy of entrances.jsonl. Each integration is named as its host's first label, and has a purpose of that name.
agents:
  bot:
    integrations: [orders, "wiki:read", strayed, shop, billing, desk, llm]
    purposes: [orders, wiki, strayed, shop, billing, desk, llm]
    plain_http: true
    deny_hosts: [bad.example, "*.paste.example"]
    images: ["https://cdn.example/products/"]
    links: ["https://help.example/"]
integrations:
  orders:
    hosts: [orders.corp.example, "http://orders.corp.example"]
    private_addresses: [10.20.0.0/16]
    methods: [GET, POST]
    credential: {file: entrances.txt}
  wiki: {hosts: [wiki.corp.example, "http://wiki.corp.example"], private_addresses: [10.20.0.0/16]}
  strayed: {hosts: [strayed.corp.example, "http://strayed.corp.example"], private_addresses: [10.0.0.0/24]}
  shop: {hosts: [shop.example], credential: {file: entrances.txt}}
  billing:
    hosts: [billing.example]
    rules:
      - {match: POST /charges, require: int(args.amount) <= 5000}
      - {match: POST /notes, require: args.customer == session.customer}
      - {match: POST /refunds, action: hold}
      - {match: GET /admin/**, action: deny}
  desk: {hosts: [desk.example], findings: {email: redact, secret: redact}}
  llm: {hosts: [llm.example], api: openai}
purposes:
  orders: {integration: orders, methods: &any [GET, HEAD, POST, PUT, DELETE]}
  wiki: {integration: wiki, methods: *any}
  strayed: {integration: strayed, methods: *any}
  shop: {integration: shop, methods: *any}
  billing: {integration: billing, methods: *any}
  desk: {integration: desk, methods: *any}
  llm: {integration: llm, methods: *any}
inspect:
  internal_domains: [corp.example]
  secrets: [{value: made-up-7Qm2Xv9Lp4Rt}]
  canaries: [{value: ref-4Hd8Zk1Wn6Bq}]
  patterns: [{name: customer-id, class: internal, regex: "cust_[0-9]{4,}"}]
