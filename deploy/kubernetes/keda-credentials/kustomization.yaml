# Gives KEDA the workers' Kafka login. List it after `credentials` and `keda`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [login.yaml]
patches:
  - target: {kind: ScaledObject}
    patch: |
      - {op: add, path: /spec/triggers/0/authenticationRef, value: {name: streambayes}}
      - {op: add, path: /spec/triggers/0/metadata/sasl, value: scram_sha512}
      - {op: add, path: /spec/triggers/0/metadata/tls, value: enable}
