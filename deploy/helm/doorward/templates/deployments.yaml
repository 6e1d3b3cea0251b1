{{- range $role, $_ := .Values.roles }}
{{- $it := dict "root" $ "role" $role }}
{{- $values := include "doorward.values" $it | fromYaml }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty (include "doorward.servesTls" $it)) }}
{{- $certificates := include "doorward.certificates" $it | fromJson }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "doorward.metadata" $it | nindent 2 }}
spec:
  {{- if not $values.autoscaling.enabled }}
  replicas: {{ $values.replicas }}
  {{- end }}
  # Longer than DNS caches an answer, so that callers know a new pod before the last old one goes.
  minReadySeconds: {{ ternary 5 35 (eq $role "edge") }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      {{- include "doorward.selector" $it | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "doorward.selector" $it | nindent 8 }}
      annotations:
        checksum/config: {{ list $.Values.config $.Values.documents | toJson | sha256sum | quote }}
        {{- if $.Values.metrics.enabled }}
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
        {{- end }}
        {{- with $values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ $values.terminationGracePeriodSeconds }}
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      nodeSelector: {{ toJson $values.nodeSelector }}
      tolerations: {{ toJson $values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "doorward.selector" $it | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: doorward
          image: "{{ $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}"
          args: [serve, --role, {{ $role }}, --config, /etc/doorward/doorward.toml]
          env:
            {{- include "doorward.env" $it | trim | nindent 12 }}
            {{- with $values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - { name: http, containerPort: 8080 }
            {{- if ne $role "edge" }}
            - { name: grpc, containerPort: 50051 }
            {{- end }}
            {{- if $.Values.metrics.enabled }}
            - { name: metrics, containerPort: 9464 }
            {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: http, scheme: {{ $scheme }} }
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: { path: /healthz, port: http, scheme: {{ $scheme }} }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http, scheme: {{ $scheme }} }
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            # Proxies take a moment to learn that a pod is leaving.
            preStop: { sleep: { seconds: 5 } }
          resources: {{ toJson $values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/doorward, readOnly: true }
            {{- range $name, $_ := $certificates }}
            - { name: {{ $name }}, mountPath: /run/secrets/{{ $name }}, readOnly: true }
            {{- end }}
            {{- with $values.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: config
          projected:
            sources:
              - configMap: { name: {{ include "doorward.name" (dict "root" $ "role" "config") }} }
              - configMap: { name: {{ include "doorward.name" (dict "root" $ "role" "documents") }} }
        {{- range $name, $secret := $certificates }}
        - { name: {{ $name }}, secret: { secretName: {{ quote $secret }} } }
        {{- end }}
        {{- with $values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
