{{- range $role, $_ := .Values.roles }}
{{- $it := dict "root" $ "role" $role }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "doorward.metadata" $it | nindent 2 }}
spec:
  selector:
    {{- include "doorward.selector" $it | nindent 4 }}
  {{- if eq $role "edge" }}
  ports:
    - { name: http, port: 80, targetPort: http }
  {{- else }}
  clusterIP: None
  # Callers check each pod's health themselves, sooner than a change of readiness would reach DNS.
  publishNotReadyAddresses: true
  ports:
    - { name: grpc, port: 50051, targetPort: grpc, appProtocol: kubernetes.io/h2c }
  {{- end }}
{{- end }}
