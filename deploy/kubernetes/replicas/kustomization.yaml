# Three gateways. The Secret named vikingbot holds VIKINGBOT_TOKEN, your keys, and the
# DATABASE_URL and REDIS_URL of servers that you run.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
images:
  - name: vikingbot
    newName: registry.example.com/vikingbot
    newTag: 0.1.0
configMapGenerator:
  - name: vikingbot
    files: [ov.yaml]
resources:
  - ../base
  - budget.yaml
patches:
  - path: replicas.yaml
