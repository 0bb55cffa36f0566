apiVersion: v2
name: berth
description: API replicas and workers of Berth, which runs sandboxes in microVMs
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
