image:
  # Required. Build it from deploy/Dockerfile.
  repository: ""
  # Empty means the chart's appVersion.
  tag: ""
  pullSecrets: []

# Required. Where clients reach Doorward, such as https://mcp.example.com.
publicUrl: ""

# Required. The text of doorward.toml. The chart sets addresses, the database and Doorward's own secrets.
# Write other secrets as { env = "NAME" }, and supply them in the `env` of the role that uses them:
# `tools` for your APIs, `tokens` for identity providers, and `audit` for webhooks.
config: ""

# Files beside doorward.toml, by name: OpenAPI documents, overlays, doorward.lock, included files, language packs.
# Every role gets them, so keep secrets out of them.
documents: {}

# Keys of Secrets that you create. A pod is given only those that its role uses.
secrets:
  databaseUrl: { name: doorward, key: database-url }
  key: { name: doorward, key: key }
  # The tools role encrypts stored results with a key of its own, so that it cannot forge a token.
  toolsKey: { name: doorward, key: tools-key }

# Who may call what, by the role that serves it. Add an entry for each service of your own, with `from` listing
# the NetworkPolicy peers that it calls from.
callers:
  edge:
    token: { name: doorward, key: edge-token }
    methods:
      tokens: [TokenService, SessionService, OauthService, SignInService, ConsentService, LinkedAccountService, LimitService/Reconcile,
        DirectoryService, ClientService, ConnectionService, PersonalTokenService, ProgressService, KeyService, ApplyService,
        CertificateService]
      tools: [ToolService, SourceService, CatalogService, AbilityService, ApprovalService]
      audit: [AuditService/Query, ReportService]
  tools:
    token: { name: doorward, key: tools-token }
    methods:
      tokens: [UpstreamService, TokenService/RefreshCaller, LimitService/Take, LimitService/Release, SignInService/Identify, DirectoryService/FindCaller]
      audit: [AuditService/Append]
  tokens:
    token: { name: doorward, key: tokens-token }
    methods:
      audit: [AuditService/Append]
  audit:
    token: { name: doorward, key: audit-token }
    methods:
      tokens: [SignInService/Identify, TokenService/ResolveToken]

# What every role has, unless its entry under `roles` says otherwise.
defaults:
  # The least number, when autoscaling is on.
  replicas: 2
  # Nine pods with ten database connections each stay within the 100 that PostgreSQL allows by default.
  autoscaling: { enabled: true, maxReplicas: 3, cpuPercent: 70 }
  resources:
    requests: { cpu: 250m, memory: 64Mi }
    limits: { memory: 512Mi }
  # Covers the 5 s pause before SIGTERM, and the slowest source's timeout.
  terminationGracePeriodSeconds: 75
  # Every role gets these, and then its own.
  env: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

roles:
  edge:
    autoscaling: { maxReplicas: 4 }
    resources:
      limits: { memory: 1Gi }
  tokens: {}
  tools:
    resources:
      requests: { memory: 256Mi }
      limits: { memory: 1Gi }
  audit: {}

# Has the edges end TLS themselves, behind a Service of type LoadBalancer. Set one of these, and turn the ingress off.
tls:
  # A Secret of type kubernetes.io/tls. A renewed one is taken up without a restart.
  secret: ""
  # Gets a certificate by ACME, such as { contact: ops@example.com }. It may also have a `directory`.
  acme: {}
  serviceAnnotations: {}

grpcTls:
  # Turns on mutual TLS between the roles. A Secret with ca.crt, tls.crt and tls.key, as cert-manager writes it, for
  # clients and for the servers *.NAMESPACE.svc. A renewed one is taken up without a restart.
  secret: ""

ingress:
  enabled: true
  className: ""
  annotations: {}
  # The Secret with the certificate for publicUrl's host. Empty if TLS ends before the ingress.
  tlsSecret: ""

# Whose X-Forwarded-For is believed, unless `tls` is set. Narrow it to the addresses of your ingress controller's pods.
trustedProxies: [10.0.0.0/8, 100.64.0.0/10, 172.16.0.0/12, 192.168.0.0/16, "fc00::/7"]

metrics:
  # Serves /metrics for Prometheus on port 9464 of every pod.
  enabled: true

networkPolicy:
  enabled: true
  # NetworkPolicy peers that may reach the edges, such as the ingress controller. Empty means anyone.
  edgeFrom: []
  # Those that may scrape metrics.
  metricsFrom:
    - namespaceSelector: {}
