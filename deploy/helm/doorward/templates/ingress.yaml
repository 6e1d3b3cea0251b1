{{- if .Values.ingress.enabled }}
{{- $it := dict "root" $ "role" "edge" }}
{{- $host := (urlParse .Values.publicUrl).hostname }}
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
          # The whole host even if publicUrl has a path, because OAuth discovery starts at /.well-known.
          - path: /
            pathType: Prefix
            backend:
              service: { name: {{ include "doorward.name" $it }}, port: { name: http } }
{{- end }}
