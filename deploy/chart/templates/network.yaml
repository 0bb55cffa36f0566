{{- /* Only what comes in is limited. Sandboxes dial from their worker's pod, under Berth's rules. */}}
{{- if .Values.networkPolicy.enabled }}
{{- $api := list . "api" }}
{{- $worker := list . "worker" -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "berth.metadata" $api | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "berth.selector" $api | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080}, {port: 8090}]
      from: {{ toJson .Values.networkPolicy.clients }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "berth.metadata" $worker | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "berth.selector" $worker | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8070}]
      from:
        - podSelector:
            matchLabels:
              {{- include "berth.selector" $api | nindent 14 }}
    {{- with .Values.networkPolicy.scrapers }}
    - ports: [{port: 8080}]
      from: {{ toJson . }}
    {{- end }}
{{- end }}
