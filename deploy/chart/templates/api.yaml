{{- $self := list . "api" }}
{{- $tls := .Values.tls.secret }}
{{- if eq (not $tls) (not .Values.tls.allowPlaintext) }}
{{- fail "set either tls.secret, or tls.allowPlaintext=true if a proxy in front has TLS" }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "berth.metadata" $self | nindent 2 }}
spec:
  replicas: {{ int .Values.api.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "berth.selector" $self | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "berth.selector" $self | nindent 8 }}
      annotations: {{ toJson .Values.api.podAnnotations }}
    spec:
      {{- include "berth.pod" $self | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "berth.selector" $self | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: api
          {{- include "berth.image" . | nindent 10 }}
          command: [berth, serve]
          args:
            - --role=api
            - --log-format=json
            - --data-dir=/var/lib/berth/data
            - --cache-dir=/var/lib/berth/cache
            - --key-file=/etc/berth/installation/key
            - --token-file=/etc/berth/installation/token
            - --listen={{ include "berth.anyAddress" . }}:8080
            - --data-listen={{ include "berth.anyAddress" . }}:8090
            {{- if $tls }}
            - --tls-cert=/etc/berth/tls/tls.crt
            - --tls-key=/etc/berth/tls/tls.key
            {{- else }}
            - --allow-plaintext
            {{- end }}
            {{- include "berth.flags" .Values.settings | indent 12 }}
          env:
            {{- include "berth.environment" . | nindent 12 }}
          ports:
            - {name: api, containerPort: 8080}
            - {name: data, containerPort: 8090}
          {{- include "berth.probes" (not $tls | ternary "HTTP" "HTTPS") | nindent 10 }}
          # New connections come until every node has heard that this pod is leaving.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          resources: {{ toJson .Values.api.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /var/lib/berth}
            - {name: installation, mountPath: /etc/berth/installation, readOnly: true}
            {{- if $tls }}
            - {name: tls, mountPath: /etc/berth/tls, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: scratch, emptyDir: {}}
        - name: installation
          secret:
            secretName: {{ include "berth.installationSecret" . }}
            defaultMode: 0440
            items: [{key: key, path: key}, {key: token, path: token}]
        {{- if $tls }}
        - name: tls
          secret:
            secretName: {{ quote $tls }}
            defaultMode: 0440
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "berth.metadata" $self | nindent 2 }}
  annotations: {{ toJson .Values.api.service.annotations }}
spec:
  type: {{ .Values.api.service.type }}
  ipFamilies: [{{ .Values.ipFamily }}]
  selector:
    {{- include "berth.selector" $self | nindent 4 }}
  ports:
    - {name: api, port: 8080, targetPort: api}
    - {name: data, port: 8090, targetPort: data}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "berth.metadata" $self | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "berth.selector" $self | nindent 6 }}
