apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: streambayes
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: streambayes}
  podMetricsEndpoints:
    - {port: metrics, interval: 15s}
