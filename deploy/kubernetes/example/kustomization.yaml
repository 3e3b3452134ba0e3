# One model with every component. Copy this folder beside it, and keep what your cluster has.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: streambayes
nameSuffix: -news
labels:
  - pairs: {app.kubernetes.io/instance: news}
    includeSelectors: true
resources: [../base]
components: [../credentials, ../keda, ../keda-credentials]
images:
  - {name: streambayes, newName: registry.example.org/streambayes}
configMapGenerator:
  - name: streambayes
    behavior: merge
    literals:
      - STREAMBAYES_KAFKA=kafka.example.org:9093
      - STREAMBAYES_REDIS=rediss://redis.example.org:6379
      - STREAMBAYES_MODEL=news
