{{/* Each of these takes a dict of `root` (the chart's context) and `role`. */}}

{{- define "doorward.name" -}}
{{ .root.Release.Name }}-{{ .role }}
{{- end }}

{{- define "doorward.selector" -}}
app.kubernetes.io/name: doorward
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .role }}
{{- end }}

{{- define "doorward.metadata" -}}
name: {{ include "doorward.name" . }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "doorward.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{/* The role's values over the defaults, as YAML. */}}
{{- define "doorward.values" -}}
{{- $defaults := .root.Values.defaults }}
{{- $own := get .root.Values.roles .role }}
{{- $values := mergeOverwrite (deepCopy $defaults) $own }}
{{- range list "env" "volumes" "volumeMounts" }}
{{- $_ := set $values . (concat (get $defaults . | default list) (get $own . | default list)) }}
{{- end }}
{{- toYaml $values }}
{{- end }}

{{/* Not empty if the role's HTTP port speaks TLS. */}}
{{- define "doorward.servesTls" -}}
{{- $values := .root.Values }}
{{- if and $values.tls.secret $values.tls.acme }}{{ fail "set tls.secret or tls.acme, not both" }}{{ end }}
{{- if and (eq .role "edge") (or $values.tls.secret $values.tls.acme) }}
{{- if $values.ingress.enabled }}{{ fail "with tls, the edges end TLS themselves: set ingress.enabled to false" }}{{ end -}}
true
{{- end }}
{{- end }}

{{/* The Secrets that the role mounts under /run/secrets, by folder, as JSON. */}}
{{- define "doorward.certificates" -}}
{{- $secrets := dict }}
{{- with .root.Values.grpcTls.secret }}{{ $_ := set $secrets "grpc-tls" . }}{{ end }}
{{- if and (eq .role "edge") .root.Values.tls.secret }}{{ $_ := set $secrets "server-tls" .root.Values.tls.secret }}{{ end }}
{{- toJson $secrets }}
{{- end }}

{{/* What the chart sets over doorward.toml. */}}
{{- define "doorward.env" -}}
{{- $values := .root.Values }}
- { name: DOORWARD_SERVER__LISTEN, value: "0.0.0.0:8080" }
- { name: DOORWARD_SERVER__PUBLIC_URL, value: {{ $values.publicUrl | quote }} }
- name: DOORWARD_SECRETS__SERVICE_TOKEN
  valueFrom: { secretKeyRef: {{ (get $values.callers .role).token | toJson }} }
{{- $reaches := dict "edge" "tokens tools audit" "tokens" "audit" "tools" "tokens audit" "audit" "tokens" }}
{{- range get $reaches .role | splitList " " }}
- name: DOORWARD_GRPC__{{ upper . }}
  value: {{ if $values.grpcTls.secret }}https{{ else }}http{{ end }}://{{ include "doorward.name" (dict "root" $.root "role" .) }}.{{ $.root.Release.Namespace }}.svc:50051
{{- end }}
{{- if $values.grpcTls.secret }}
- { name: DOORWARD_GRPC__TLS__CA_FILE, value: /run/secrets/grpc-tls/ca.crt }
- { name: DOORWARD_GRPC__TLS__CERT_FILE, value: /run/secrets/grpc-tls/tls.crt }
- { name: DOORWARD_GRPC__TLS__KEY__FILE, value: /run/secrets/grpc-tls/tls.key }
{{- end }}
{{- if and (eq .role "edge") $values.tls.secret }}
- { name: DOORWARD_SERVER__TLS__CERT_FILE, value: /run/secrets/server-tls/tls.crt }
- { name: DOORWARD_SERVER__TLS__KEY__FILE, value: /run/secrets/server-tls/tls.key }
{{- else if has .role (list "edge" "tokens") }}
{{- range $key, $value := $values.tls.acme }}
- { name: DOORWARD_SERVER__TLS__ACME__{{ upper $key }}, value: {{ quote $value }} }
{{- end }}
{{- end }}
{{- if eq .role "edge" }}
{{- $proxies := ternary $values.trustedProxies (list) (empty (include "doorward.servesTls" .)) }}
- { name: DOORWARD_LIMITS__TRUSTED_PROXIES, value: {{ toJson $proxies | quote }} }
{{- else }}
- { name: DOORWARD_GRPC__LISTEN, value: "0.0.0.0:50051" }
- name: DOORWARD_DATABASE__URL
  valueFrom: { secretKeyRef: {{ toJson $values.secrets.databaseUrl }} }
{{- end }}
{{- if eq .role "tokens" }}
- name: DOORWARD_SECRETS__KEY
  valueFrom: { secretKeyRef: {{ toJson $values.secrets.key }} }
{{- else if eq .role "tools" }}
- name: DOORWARD_SECRETS__KEY
  valueFrom: { secretKeyRef: {{ toJson $values.secrets.toolsKey }} }
{{- end }}
{{- range $name, $caller := $values.callers }}
{{- with get $caller.methods $.role }}
- { name: DOORWARD_GRPC__CALLERS__{{ upper $name }}__METHODS, value: {{ toJson . | quote }} }
- name: DOORWARD_GRPC__CALLERS__{{ upper $name }}__TOKEN
  valueFrom: { secretKeyRef: {{ toJson $caller.token }} }
{{- end }}
{{- end }}
{{- if $values.metrics.enabled }}
- { name: OTEL_METRICS_EXPORTER, value: prometheus }
- { name: OTEL_EXPORTER_PROMETHEUS_HOST, value: "0.0.0.0" }
{{- end }}
{{- end }}
