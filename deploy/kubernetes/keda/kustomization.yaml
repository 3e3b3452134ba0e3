# Scales both roles on the lag of their consumer groups. Needs KEDA.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [scaling.yaml]
configurations: [references.yaml]
patches:
  # Otherwise every `kubectl apply` would undo KEDA's choice.
  - patch: |
      - {op: remove, path: /spec/replicas}
    target: {kind: Deployment, labelSelector: app.kubernetes.io/name=streambayes}
replacements:
  - source: {kind: ConfigMap, name: streambayes, fieldPath: data.STREAMBAYES_KAFKA}
    targets:
      - select: {kind: ScaledObject}
        fieldPaths: [spec.triggers.0.metadata.bootstrapServers]
  - source: {kind: ConfigMap, name: streambayes, fieldPath: data.STREAMBAYES_MODEL}
    targets:
      - select: {kind: ScaledObject}
        fieldPaths: [spec.triggers.0.metadata.consumerGroup]
        options: {delimiter: ., index: 1}
