apiVersion: apps/v1
kind: Deployment
metadata:
  name: trueup
  namespace: trueup
  labels:
    app.kubernetes.io/name: trueup
  annotations:
    trueup.dev/prune: "false"
spec:
  replicas: 2
  # A broken upgrade leaves the old pods running, so that a later commit can mend it.
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: trueup }
  template:
    metadata:
      labels: { app.kubernetes.io/name: trueup }
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: trueup }
      serviceAccountName: trueup
      # Writes in flight finish before it exits.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: trueup
          image: trueup:latest
          imagePullPolicy: IfNotPresent
          args: [daemon, --listen, "0.0.0.0:9090"]
          env:
            - { name: TRUEUP_CONFIG, value: /etc/trueup/config/config.toml }
            - { name: HOME, value: /tmp }
          resources:
            requests: { cpu: 100m, memory: 192Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/trueup/config, readOnly: true }
            - { name: secrets, mountPath: /etc/trueup/secrets, readOnly: true }
            - { name: tmp, mountPath: /tmp }
          ports:
            - { name: http, containerPort: 9090 }
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
      volumes:
        - name: config
          configMap: { name: trueup-config }
        - name: secrets
          secret: { secretName: trueup-secrets, optional: true }
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: trueup
  namespace: trueup
  labels:
    app.kubernetes.io/name: trueup
  annotations:
    trueup.dev/prune: "false"
spec:
  selector: { app.kubernetes.io/name: trueup }
  ports:
    - { name: http, port: 9090, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: trueup
  namespace: trueup
  labels:
    app.kubernetes.io/name: trueup
  annotations:
    trueup.dev/prune: "false"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: trueup }
