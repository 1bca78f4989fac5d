# One gateway, on SQLite. The Secret named vikingbot holds VIKINGBOT_TOKEN and your keys.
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
