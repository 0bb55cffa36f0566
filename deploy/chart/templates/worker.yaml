{{- $self := list . "worker" }}
{{- $worker := .Values.worker }}
{{- if eq (not $worker.privileged) (not $worker.devices) }}
{{- fail "a worker needs /dev/kvm and /dev/net/tun: set either worker.privileged=true, or worker.devices to a device plugin's resources" }}
{{- end }}
{{- range $flag, $_ := $worker.settings }}
{{- if regexMatch "^(egress-.*|tls-exemptions|seed-network-policy|e2b-closed-network|data-public-url|port-domain)$" $flag }}
{{- fail (printf "--%s must be the same for both roles: move it from worker.settings to settings" $flag) }}
{{- end }}
{{- end }}

{{- /* docs/kubernetes.md says what each is for. */}}
{{- $capabilities := list "CHOWN" "DAC_OVERRIDE" "FOWNER" "FSETID" "MKNOD" "NET_ADMIN" "SETGID" "SETUID" "SYS_ADMIN" "SYS_CHROOT" "SYS_RESOURCE" }}
{{- $resources := mergeOverwrite (dict "limits" (deepCopy $worker.devices)) (deepCopy $worker.resources) -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "berth.metadata" $self | nindent 2 }}
spec:
  # Two pods cannot share a data directory, so the old one goes first.
  updateStrategy:
    rollingUpdate: {maxUnavailable: {{ toJson $worker.maxUnavailable }}, maxSurge: 0}
  selector:
    matchLabels:
      {{- include "berth.selector" $self | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "berth.selector" $self | nindent 8 }}
      annotations: {{ toJson $worker.podAnnotations }}
    spec:
      {{- include "berth.pod" $self | nindent 6 }}
      terminationGracePeriodSeconds: {{ int $worker.drainSeconds }}
      containers:
        - name: worker
          {{- include "berth.image" . | nindent 10 }}
          {{- if $worker.privileged }}
          # Kubernetes gives such a container every capability, whatever it asks for.
          command: [setpriv, --inh-caps=-all, "--bounding-set=-all,+{{ join ",+" $capabilities | lower }}", berth, serve]
          {{- else }}
          command: [berth, serve]
          {{- end }}
          args:
            - --role=worker
            - --log-format=json
            - --data-dir=/var/lib/berth
            - --cache-dir=/var/cache/berth
            - --key-file=/etc/berth/installation/key
            - --node-name=$(NODE)
            - --listen={{ include "berth.anyAddress" . }}:8080
            - --cluster-listen={{ include "berth.anyAddress" . }}:8070
            - --cluster-address={{ eq .Values.ipFamily "IPv6" | ternary "[$(POD_IP)]" "$(POD_IP)" }}:8070
            - {{ include "berth.literal" (print "--s3-url=" (required "s3.url is required: https://HOST/BUCKET[/PREFIX]" .Values.s3.url)) }}
            - {{ include "berth.literal" (print "--s3-region=" .Values.s3.region) }}
            - --lease={{ $worker.lease }}
            - --drain-on-stop
            {{- include "berth.flags" (mergeOverwrite (deepCopy .Values.settings) $worker.settings) | indent 12 }}
          env:
            - name: NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            {{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef:
                  name: {{ required "s3.secret is required: a Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY" $.Values.s3.secret | quote }}
                  key: {{ . }}
            {{- end }}
            {{- include "berth.environment" . | nindent 12 }}
          ports:
            - {name: api, containerPort: 8080}
            - {name: cluster, containerPort: 8070}
          {{- include "berth.probes" "HTTP" | nindent 10 }}
          resources: {{ toJson $resources }}
          securityContext:
            runAsUser: 0
            runAsGroup: 0
            readOnlyRootFilesystem: true
            {{- if $worker.privileged }}
            privileged: true
            {{- else }}
            capabilities: {drop: [ALL], add: {{ toJson $capabilities }}}
            # The runtimes' profiles forbid the mounts and the pivot_root that make a jail.
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
            {{- end }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/berth}
            - {name: cache, mountPath: /var/cache/berth}
            - {name: scratch, mountPath: /tmp}
            - {name: installation, mountPath: /etc/berth/installation, readOnly: true}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: data
          hostPath: {path: {{ quote $worker.dataPath }}, type: DirectoryOrCreate}
        - name: cache
          hostPath: {path: {{ quote $worker.cachePath }}, type: DirectoryOrCreate}
        - {name: scratch, emptyDir: {}}
        - name: installation
          secret:
            secretName: {{ include "berth.installationSecret" . }}
            defaultMode: 0400
            items: [{key: key, path: key}]
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
