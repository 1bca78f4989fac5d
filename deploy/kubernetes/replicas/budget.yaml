apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: vikingbot
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: vikingbot
