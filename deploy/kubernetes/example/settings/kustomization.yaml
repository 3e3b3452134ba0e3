# Any setting goes here as a variable.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: streambayes
    behavior: merge
    literals:
      # KEDA connects from its own namespace, so name a Service in full: kafka.NAMESPACE.svc:9092.
      - STREAMBAYES_KAFKA=kafka.example.org:9093
      - STREAMBAYES_REDIS=rediss://redis.example.org:6379
      - STREAMBAYES_MODEL=news
