apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [workers.yaml]
patches:
  - path: pod.yaml
    target: {kind: Deployment}
labels:
  - pairs: {app.kubernetes.io/name: streambayes}
    includeSelectors: true
# Any setting goes here as a variable. The name carries a hash, so a change restarts the workers.
configMapGenerator:
  - name: streambayes
    literals:
      - STREAMBAYES_REDIS=redis://redis:6379
      - STREAMBAYES_MODEL=default
  # Kept apart, so that `keda` fails to build until it is given an address: this one holds only in our namespace.
  - name: streambayes-defaults
    literals:
      - STREAMBAYES_KAFKA=kafka:9092
