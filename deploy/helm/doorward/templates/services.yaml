{{- range $role, $_ := .Values.roles }}
{{- $it := dict "root" $ "role" $role }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "doorward.metadata" $it | nindent 2 }}
  {{- if include "doorward.servesTls" $it }}
  annotations: {{ toJson $.Values.tls.serviceAnnotations }}
  {{- end }}
spec:
  selector:
    {{- include "doorward.selector" $it | nindent 4 }}
  {{- if include "doorward.servesTls" $it }}
  type: LoadBalancer
  # Keeps the client's address, by which requests are limited.
  externalTrafficPolicy: Local
  ports:
    - { name: https, port: 443, targetPort: http }
  {{- else if eq $role "edge" }}
  ports:
    - { name: http, port: 80, targetPort: http }
  {{- else }}
  clusterIP: None
  # Callers check each pod's health themselves, sooner than a change of readiness would reach DNS.
  publishNotReadyAddresses: true
  ports:
    - { name: grpc, port: 50051, targetPort: grpc, appProtocol: {{ if $.Values.grpcTls.secret }}https{{ else }}kubernetes.io/h2c{{ end }} }
  {{- end }}
{{- end }}
