# Three replicas of the image that the Dockerfile makes:  kubectl apply --filename greeter.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: greeter
spec:
  replicas: 3
  selector:
    matchLabels: {app: greeter}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app: greeter}
    spec:
      # More than timeouts.lame_duck, timeouts.drain and timeouts.stop together.
      terminationGracePeriodSeconds: 30
      containers:
        - name: greeter
          image: greeter
          imagePullPolicy: IfNotPresent
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: admin, containerPort: 9090}
          env:
            # The admin pages have no login, so keep this port inside the cluster.
            - {name: MT_ADMIN, value: "0.0.0.0:9090"}
            # Endpoints are withdrawn only some time after SIGTERM.
            - {name: MT_TIMEOUTS_LAME_DUCK, value: "5s"}
            # A Service balances connections, so clients must reconnect to find new replicas.
            - {name: MT_HTTP2_MAX_AGE, value: "5m"}
            # Set OTEL_EXPORTER_OTLP_ENDPOINT too, to export traces.
            - {name: OTEL_SERVICE_NAME, value: "greeter"}
          # The workers follow the CPU limit, and limits.memory is half of the memory limit.
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {cpu: 500m, memory: 256Mi}
          startupProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 1
            failureThreshold: 30
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 10
            timeoutSeconds: 3
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: greeter
spec:
  selector: {app: greeter}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
