# One model with every component. Copy this folder beside it, and keep what your cluster has.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: streambayes
nameSuffix: -news
labels:
  - pairs: {app.kubernetes.io/instance: news}
    includeSelectors: true
resources: [../base]
# `keda` reads the settings, so they come first. Before Kustomize 5.1 a generator in this file would come last.
components: [settings, ../credentials, ../keda, ../keda-credentials]
images:
  - {name: streambayes, newName: registry.example.org/streambayes}
