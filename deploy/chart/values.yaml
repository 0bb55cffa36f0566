# docs/kubernetes.md explains these. The chart makes no Secret: each is named here.

image:
  repository: ""  # required: where you pushed what deploy/Containerfile builds
  tag: ""  # else the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

installation:
  secret: ""  # required: has "key" and "token", each 64 lowercase hex digits

database:
  secret: ""  # required: has PostgreSQL's "url"

s3:
  url: ""  # required: https://HOST/BUCKET[/PREFIX]
  region: us-east-1
  secret: ""  # required: has AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY

# One of the two is required.
tls:
  secret: ""  # of the type kubernetes.io/tls
  allowPlaintext: false  # behind a proxy that has TLS

ipFamily: IPv4  # of the pods' first address

# Flags of "berth serve" for both roles, without their dashes. A list repeats its flag, a map
# becomes JSON, and true turns a switch on.
settings: {}

# For both roles too: private authorities, say, or a variable from a Secret.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

api:
  replicas: 2
  service:
    type: ClusterIP
    annotations: {}
  resources:
    requests: {cpu: 250m, memory: 256Mi}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []

worker:
  # One of the two is required, since no capability opens a device to a container.
  privileged: false
  devices: {}  # a device plugin's resources for /dev/kvm and /dev/net/tun, as NAME: 1

  dataPath: /var/lib/berth
  cachePath: /var/cache/berth
  lease: 30s
  drainSeconds: 1800  # then the pod is killed, and with it the VMs that have not moved
  maxUnavailable: 1
  settings: {}  # flags for workers alone
  resources:
    requests: {cpu: "1", memory: 1Gi}
  podAnnotations: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []

networkPolicy:
  enabled: true
  clients: []  # peers that may reach the API; anyone, if there are none
  scrapers: []  # peers that may read workers' metrics; nobody, if there are none
