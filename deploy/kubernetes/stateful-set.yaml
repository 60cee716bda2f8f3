apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: desktop
spec:
  serviceName: desktop
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: deskhand
  template:
    metadata:
      labels:
        app.kubernetes.io/name: deskhand
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each mount would make the owner-only profile readable by the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: deskhand
          image: deskhand
          # The default for an untagged image is Always, which fails for one that was loaded into the node.
          imagePullPolicy: IfNotPresent
          ports:
            - name: mcp
              containerPort: 8765
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            requests: { cpu: 250m, memory: 1Gi }
            limits: { cpu: "2", memory: 2Gi, ephemeral-storage: 2Gi }
          # A probe waits up to 3 seconds for the desktop.
          startupProbe:
            httpGet: { path: /readyz, port: mcp }
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: mcp }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: mcp }
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - { name: home, mountPath: /home/deskhand }
            - { name: tmp, mountPath: /tmp }
            - { name: shm, mountPath: /dev/shm }
      volumes:
        - name: tmp
          emptyDir: { sizeLimit: 1Gi }
        - name: shm
          emptyDir: { medium: Memory, sizeLimit: 512Mi }
  # The profile, the pod's token, traces and downloads.
  volumeClaimTemplates:
    - metadata:
        name: home
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 2Gi }
