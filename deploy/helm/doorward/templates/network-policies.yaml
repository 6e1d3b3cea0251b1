{{- if .Values.networkPolicy.enabled }}
{{- range $role, $_ := .Values.roles }}
{{- $it := dict "root" $ "role" $role }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "doorward.metadata" $it | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "doorward.selector" $it | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- if eq $role "edge" }}
    - ports: [{ port: http }]
      from: {{ toJson $.Values.networkPolicy.edgeFrom }}
    {{- end }}
    {{- range $name, $caller := $.Values.callers }}
    {{- if get $caller.methods $role }}
    {{- $peers := $caller.from | default list }}
    {{- if hasKey $.Values.roles $name }}
    {{- $labels := include "doorward.selector" (dict "root" $ "role" $name) | fromYaml }}
    {{- $peers = append $peers (dict "podSelector" (dict "matchLabels" $labels)) }}
    {{- else if not $peers }}
    {{- fail (printf "callers.%s.from must list the NetworkPolicy peers that it calls from" $name) }}
    {{- end }}
    - ports: [{ port: grpc }]
      from: {{ toJson $peers }}
    {{- end }}
    {{- end }}
    {{- if and $.Values.metrics.enabled $.Values.networkPolicy.metricsFrom }}
    - ports: [{ port: metrics }]
      from: {{ toJson $.Values.networkPolicy.metricsFrom }}
    {{- end }}
{{- end }}
{{- end }}
