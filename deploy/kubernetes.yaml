# Set the image and the brokers, then:
#   kubectl create secret generic wornpath --from-literal=WORNPATH_TOKEN="$(openssl rand -hex 32)"
#   kubectl apply --filename deploy/kubernetes.yaml
# Any other secret setting, such as WORNPATH_SASL_PASSWORD, goes into the same secret.
apiVersion: v1
kind: ConfigMap
metadata:
  name: wornpath
data:
  WORNPATH_BROKERS: kafka:9092
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: wornpath
spec:
  replicas: 2
  serviceName: wornpath-workers
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/name: wornpath }
  template:
    metadata:
      labels: { app.kubernetes.io/name: wornpath }
    spec:
      enableServiceLinks: false # or the service would set WORNPATH_PORT to a URL
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: wornpath }
      containers:
        - name: worker
          image: registry.example.com/wornpath:0.2.0
          envFrom:
            - configMapRef: { name: wornpath }
            - secretRef: { name: wornpath }
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
            - name: WORNPATH_ADVERTISED_URL
              value: http://$(POD_NAME).wornpath-workers:6066
          ports:
            - { name: http, containerPort: 6066 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /var/lib/wornpath }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
---
# Gives each worker the name by which the others reach it.
apiVersion: v1
kind: Service
metadata:
  name: wornpath-workers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: wornpath }
  ports:
    - { name: http, port: 6066 }
---
# The API and the explorer. Any worker answers for any site.
apiVersion: v1
kind: Service
metadata:
  name: wornpath
spec:
  selector: { app.kubernetes.io/name: wornpath }
  ports:
    - { name: http, port: 6066 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: wornpath
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: wornpath }
