# Both services, with TLS and bearer tokens. docs/deployment.md says how to make the image and the secret.
apiVersion: v1
kind: ConfigMap
metadata: { name: indicant }
data:
  INDICANT_TLS_CERT: /secrets/tls.crt
  INDICANT_TLS_KEY: /secrets/tls.key
  INDICANT_TOKEN_FILE: /secrets/tokens
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: indicant-evidence }
spec:
  selector: { matchLabels: { app: indicant-evidence } }
  template:
    metadata: { labels: { app: indicant-evidence } }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 35
      securityContext: { runAsNonRoot: true, fsGroup: 10001, seccompProfile: { type: RuntimeDefault } }
      volumes: [{ name: secrets, secret: { secretName: indicant, defaultMode: 0440 } }]
      containers:
        - name: evidence
          image: indicant:0.1.0
          command: [python, -m, evidence_service]
          envFrom: [{ configMapRef: { name: indicant } }]
          volumeMounts: [{ name: secrets, mountPath: /secrets, readOnly: true }]
          ports: [{ name: grpc, containerPort: 50051 }, { name: metrics, containerPort: 9090 }]
          startupProbe: { grpc: { port: 50050 }, periodSeconds: 2, failureThreshold: 30 }
          readinessProbe: { grpc: { port: 50050 }, timeoutSeconds: 5 }
          livenessProbe: { grpc: { port: 50050 }, timeoutSeconds: 10, periodSeconds: 20 }
          lifecycle: { preStop: { exec: { command: [sleep, "5"] } } }
          resources: { requests: { cpu: "1", memory: 512Mi }, limits: { memory: 4Gi } }
          securityContext: { readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
---
apiVersion: v1
kind: Service
metadata: { name: indicant-evidence }
spec:
  clusterIP: None # headless, so that clients see every replica and balance call by call
  selector: { app: indicant-evidence }
  ports: [{ name: grpc, port: 50051 }]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: indicant-evidence }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: indicant-evidence }
  minReplicas: 2
  maxReplicas: 10
  metrics: [{ type: Resource, resource: { name: cpu, target: { type: Utilization, averageUtilization: 70 } } }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: indicant-coherence }
spec:
  selector: { matchLabels: { app: indicant-coherence } }
  template:
    metadata: { labels: { app: indicant-coherence } }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 35
      securityContext: { runAsNonRoot: true, fsGroup: 10001, seccompProfile: { type: RuntimeDefault } }
      volumes: [{ name: secrets, secret: { secretName: indicant, defaultMode: 0440 } }]
      containers:
        - name: coherence
          image: indicant:0.1.0
          command: [python, -m, coherence_service]
          envFrom: [{ configMapRef: { name: indicant } }]
          volumeMounts: [{ name: secrets, mountPath: /secrets, readOnly: true }]
          ports: [{ name: grpc, containerPort: 50052 }, { name: metrics, containerPort: 9090 }]
          startupProbe: { grpc: { port: 50050 }, periodSeconds: 2, failureThreshold: 30 }
          readinessProbe: { grpc: { port: 50050 }, timeoutSeconds: 5 }
          livenessProbe: { grpc: { port: 50050 }, timeoutSeconds: 10, periodSeconds: 20 }
          lifecycle: { preStop: { exec: { command: [sleep, "5"] } } }
          resources: { requests: { cpu: "1", memory: 512Mi }, limits: { memory: 4Gi } }
          securityContext: { readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
---
apiVersion: v1
kind: Service
metadata: { name: indicant-coherence }
spec:
  clusterIP: None # headless, so that clients see every replica and balance call by call
  selector: { app: indicant-coherence }
  ports: [{ name: grpc, port: 50052 }]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: indicant-coherence }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: indicant-coherence }
  minReplicas: 2
  maxReplicas: 10
  metrics: [{ type: Resource, resource: { name: cpu, target: { type: Utilization, averageUtilization: 70 } } }]
