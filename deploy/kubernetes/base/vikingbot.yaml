apiVersion: apps/v1
kind: Deployment
metadata:
  name: vikingbot
spec:
  replicas: 1
  # Two gateways cannot share a SQLite file.
  strategy:
    type: Recreate
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: vikingbot
          image: vikingbot
          envFrom:
            - secretRef:
                name: vikingbot
          ports:
            - name: http
              containerPort: 18790
          # An upgrade of the database comes before the port opens.
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            # Commands count too, and each may take 1 GiB.
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /var/lib/vikingbot}
            - {name: settings, mountPath: /etc/vikingbot, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: vikingbot
        - name: settings
          configMap:
            name: vikingbot
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: vikingbot
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 10Gi
---
apiVersion: v1
kind: Service
metadata:
  name: vikingbot
spec:
  ports:
    - {name: http, port: 18790, targetPort: http}
