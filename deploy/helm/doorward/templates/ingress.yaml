{{- if .Values.ingress.enabled }}
{{- $it := dict "root" $ "role" "edge" }}
{{- $host := (urlParse .Values.publicUrl).hostname }}
{{- $prefix := (urlParse .Values.publicUrl).path | trimSuffix "/" }}
{{- $paths := dict ($prefix | default "/") "Prefix" }}
{{- if $prefix }}
{{- /* The rest of the host may be the team's app. Some controllers refuse a dot in a path of the other types. */}}
{{- range list "oauth-authorization-server" "oauth-protected-resource" }}
{{- $_ := set $paths (printf "/.well-known/%s%s" . $prefix) "ImplementationSpecific" }}
{{- end }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "doorward.metadata" $it | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - { hosts: [{{ quote $host }}], secretName: {{ quote . }} }
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          {{- range $path, $type := $paths }}
          - path: {{ quote $path }}
            pathType: {{ $type }}
            backend:
              service: { name: {{ include "doorward.name" $it }}, port: { name: http } }
          {{- end }}
{{- end }}
