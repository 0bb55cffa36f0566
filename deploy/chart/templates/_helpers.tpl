{{/* Those that take a list want the top context and then the role: "api" or "worker". */}}

{{- define "berth.name" -}}
{{- $release := (first .).Release.Name -}}
{{- printf "%s-%s" (contains "berth" $release | ternary $release (print $release "-berth") | trunc 56) (last .) -}}
{{- end -}}

{{- define "berth.selector" -}}
app.kubernetes.io/name: berth
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "berth.metadata" -}}
{{- $top := first . -}}
name: {{ include "berth.name" . }}
namespace: {{ $top.Release.Namespace | quote }}
labels:
  {{- include "berth.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ $top.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $top.Release.Service }}
{{- end -}}

{{/* What the two roles' pods have in common. */}}
{{- define "berth.pod" -}}
{{- $values := (first .).Values -}}
{{- $role := get $values (last .) -}}
automountServiceAccountToken: false
# They would be variables that start with BERTH_, as settings do.
enableServiceLinks: false
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with $role.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
nodeSelector: {{ toJson $role.nodeSelector }}
tolerations: {{ toJson $role.tolerations }}
{{- end -}}

{{- define "berth.image" -}}
{{- $image := .Values.image -}}
{{- $repository := required "image.repository is required: build deploy/Containerfile, push it, and name it" $image.repository -}}
image: {{ printf "%s:%s" $repository ($image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end -}}

{{- define "berth.environment" -}}
- name: DATABASE_URL
  valueFrom:
    secretKeyRef:
      name: {{ required "database.secret is required: a Secret with PostgreSQL's \"url\"" .Values.database.secret | quote }}
      key: url
{{- with .Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end -}}

{{- define "berth.installationSecret" -}}
{{- required "installation.secret is required: a Secret with \"key\" and \"token\", each from \"openssl rand -hex 32\"" .Values.installation.secret | quote -}}
{{- end -}}

{{- define "berth.anyAddress" -}}
{{- eq .Values.ipFamily "IPv6" | ternary "[::]" "0.0.0.0" -}}
{{- end -}}

{{/* Keeps the kubelet from expanding $(NAME) in an argument. */}}
{{- define "berth.literal" -}}
{{- replace "$" "$$" . | toJson -}}
{{- end -}}

{{/* Turns a map of settings into arguments. */}}
{{- define "berth.flags" -}}
{{- $own := splitList " " "role data-dir cache-dir database-url key-file token-file listen data-listen tls-cert tls-key allow-plaintext log-format node-name cluster-listen cluster-address lease drain-on-stop s3-url s3-region" -}}
{{- range $flag, $setting := . }}
{{- if has $flag $own }}
{{- fail (printf "the chart passes --%s itself, so it cannot be among the settings" $flag) }}
{{- end }}
{{- range kindIs "slice" $setting | ternary $setting (list $setting) }}
{{- if kindIs "bool" . }}
{{- if . }}
- --{{ $flag }}
{{- end }}
{{- else if not (kindIs "invalid" .) }}
- {{ include "berth.literal" (printf "--%s=%s" $flag (kindIs "string" . | ternary . (toJson .))) }}
{{- end }}
{{- end }}
{{- end }}
{{- end -}}

{{/* Takes the scheme. Only readiness depends on PostgreSQL: ending a worker ends its VMs. */}}
{{- define "berth.probes" -}}
startupProbe:
  httpGet: {path: /healthz, port: api, scheme: {{ . }}}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 900
readinessProbe:
  httpGet: {path: /readyz, port: api, scheme: {{ . }}}
  periodSeconds: 5
  timeoutSeconds: 4
livenessProbe:
  httpGet: {path: /healthz, port: api, scheme: {{ . }}}
  periodSeconds: 10
  timeoutSeconds: 9
  failureThreshold: 6
{{- end -}}
