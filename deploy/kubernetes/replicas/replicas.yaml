apiVersion: apps/v1
kind: Deployment
metadata:
  name: vikingbot
spec:
  replicas: 3
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: vikingbot
      containers:
        - name: vikingbot
          # The Service stops sending requests before the gateway stops taking them.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
---
# Replicas share the workspaces and the persona, so the storage class must allow that.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: vikingbot
spec:
  accessModes: [ReadWriteMany]
