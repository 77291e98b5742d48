apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ledger
spec:
  serviceName: ledger
  replicas: 3
  # Pods that start together share out the tasks once. Updates still go one pod at a time.
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: ledger }
  template:
    metadata:
      labels: { app: ledger }
    spec:
      # Above the app's own stop timeout of 20 s.
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: ledger
          image: ledger:1
          env:
            - { name: RXACTLY_BROKERS, value: 'kafka:9092' }
            - name: RXACTLY_INSTANCE
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
            # Longer than a pod takes to come back, so that an update causes no rebalance.
            - { name: RXACTLY_SESSION_TIMEOUT, value: 45s }
          envFrom:
            # For RXACTLY_SSL, RXACTLY_SASL_MECHANISM, RXACTLY_SASL_USERNAME and RXACTLY_SASL_PASSWORD.
            - secretRef: { name: ledger-kafka, optional: true }
          ports:
            - { name: monitor, containerPort: 9464 }
          startupProbe:
            httpGet: { path: /livez, port: monitor }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /livez, port: monitor }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: monitor }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: { cpu: '1', memory: 1Gi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: state, mountPath: /var/lib/rxactly }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: ledger
spec:
  clusterIP: None
  selector: { app: ledger }
  ports:
    - { name: monitor, port: 9464, targetPort: monitor }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ledger
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: ledger }
