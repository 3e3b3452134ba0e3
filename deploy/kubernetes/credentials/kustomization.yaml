# Logs in to Kafka with SCRAM over TLS, and to Redis with a password. You make the Secret: see docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: pod.yaml
    target: {kind: Deployment, labelSelector: app.kubernetes.io/name=streambayes}
