apiVersion: batch/v1
kind: CronJob
metadata:
  name: trueup
  namespace: trueup
  labels:
    app.kubernetes.io/name: trueup
  annotations:
    trueup.dev/prune: "false"
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The next run is the retry.
      backoffLimit: 0
      activeDeadlineSeconds: 3600
      template:
        metadata:
          labels: { app.kubernetes.io/name: trueup }
        spec:
          restartPolicy: Never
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
              args: [sync]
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
          volumes:
            - name: config
              configMap: { name: trueup-config }
            - name: secrets
              secret: { secretName: trueup-secrets, optional: true }
            - name: tmp
              emptyDir: {}
