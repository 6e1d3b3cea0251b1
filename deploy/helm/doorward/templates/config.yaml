apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "doorward.metadata" (dict "root" $ "role" "config") | nindent 2 }}
data:
  doorward.toml: {{ toJson .Values.config }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "doorward.metadata" (dict "root" $ "role" "documents") | nindent 2 }}
data: {{ toJson .Values.documents }}
